#include "analyzer/replay/classifier.h"

#include "analyzer/model/reachability.h"
#include "analyzer/replay/binaries.h"
#include "analyzer/replay/gaps.h"
#include "experiments/base/dense_map.h"
#include "experiments/read/statistics.h"

#include <stdlib.h>

struct classifier {
    struct model *model;
    struct replayed_heap live;
    struct heritage heritage;
    struct mapped_block *listed; /* by a snapshot, for a process without a trace */
    size_t listed_count;

    /* Of the snapshot that gave the classes. */
    struct block_map classes;
    uint32_t *head_sites;
    struct dense_map suppressed_sites; /* 1 + whether it is */
};

struct classifier *classifier_create(struct model *model, const struct replayed_heap *heap,
                                     struct heritage *heritage)
{
    struct classifier *classifier = mem_zeroed(1, sizeof *classifier);
    *classifier = (struct classifier){.model = model, .live = *heap, .heritage = *heritage};
    classifier->heritage.is_known |= !process_was_forked(heap->source);
    *heritage = (struct heritage){0};
    return classifier;
}

static struct process_scan *result_of(const struct classifier *classifier)
{
    return &classifier->model->processes[classifier->live.process].scan;
}

struct visit {
    mapped_block_visitor *visit;
    void *context;
};

static void visit_live_block(void *context, const struct live_block *block)
{
    const struct visit *visit = context;
    visit->visit(visit->context, (struct mapped_block){
                                     .address = block->address,
                                     .size = MIN(block->size, LARGEST_MAPPED_BLOCK),
                                     .standing = !block->hidden    ? STANDING_SELECTED
                                                 : block->is_early ? STANDING_EARLY
                                                                   : STANDING_HIDDEN,
                                     .site = block->site,
                                 });
}

static void each_block(void *source, mapped_block_visitor *visit, void *context)
{
    const struct classifier *classifier = source;
    const struct id_map *freed = process_heap_unknown_frees(classifier->live.heap);
    for (size_t i = 0; i < classifier->heritage.count; i++)
        if (!id_map_get(freed, classifier->heritage.blocks[i].address))
            visit(context, classifier->heritage.blocks[i]);
    for (size_t i = 0; i < classifier->listed_count; i++)
        visit(context, classifier->listed[i]);
    process_heap_each_block(classifier->live.heap, EXP_KIND_MALLOC, visit_live_block,
                            &(struct visit){visit, context});
}

/* GAP_NONE if the blocks that were live at `time` are known. */
static enum gap gap_at(const struct classifier *classifier, uint64_t time)
{
    enum gap gap = gap_in_blocks(classifier->live.source);
    if (!gap && !classifier->heritage.is_known)
        return GAP_HERITAGE;
    return !gap && process_heap_last_time(classifier->live.heap) > time ? GAP_DAMAGED_SNAPSHOT
                                                                        : gap;
}

static void add_inherited(void *context, struct mapped_block block)
{
    struct heritage *heritage = context;
    block.standing = STANDING_INHERITED;
    *MEM_APPEND(heritage->blocks, heritage->count) = block;
}

void classifier_bequeath(struct classifier *classifier, uint64_t time, struct heritage *heritage)
{
    heritage->is_known = !gap_at(classifier, time) && !exp_stats_is_all(classifier->live.source);
    if (heritage->is_known)
        each_block(classifier, add_inherited, heritage);
}

static void read_listed_blocks(struct classifier *classifier, struct exp_scan_reader *reader)
{
    for (struct exp_stats_block block; exp_scan_next_block(reader, &block);) {
        uint32_t site = 0;
        bool is_selected = statistics_find_site(classifier->live.statistics, &block, &site);
        if (classifier->live.statistics)
            *MEM_APPEND(classifier->listed, classifier->listed_count) = (struct mapped_block){
                .address = block.address,
                .size = MIN(block.size, LARGEST_MAPPED_BLOCK),
                .standing = is_selected ? STANDING_SELECTED : STANDING_HIDDEN,
                .site = site,
            };
    }
}

/* The loader has a library by the name of a link, and the kernel by that of the file. */
static bool is_same_library(const char *a, const char *b)
{
    size_t length = strcspn(basename(a), ".");
    return strncmp(basename(a), basename(b), length + 1) == 0;
}

static bool is_from(void *context, uint32_t site, const char *path)
{
    const struct model *model = context;
    const struct call_tree *tree = &model->tree;
    uint32_t stack = stack_from_code(tree, model->sites[site].stack);
    return stack && is_same_library(tree->objects[stack_frame(tree, stack)->object].path, path);
}

void classifier_warn_of_damage(struct classifier *classifier, const struct exp_error *error)
{
    model_warn(classifier->model, "damaged_snapshot", false, "%s", error->message);
}

static enum gap build_graph(struct classifier *classifier, const struct exp_scan *scan,
                            struct pointer_graph *graph)
{
    enum gap gap = gap_at(classifier, scan->header.time);
    if (gap)
        return gap;
    struct exp_scan_reader *reader = exp_scan_open(classifier->live.source, scan, &graph->layout);
    read_listed_blocks(classifier, reader);
    bool fits = block_map_init(&graph->map, each_block, classifier);
    free(classifier->listed);
    classifier->listed = NULL;
    classifier->listed_count = 0;
    fits = fits && pointer_graph_link(graph, reader, is_from, classifier->model);
    struct exp_error error;
    if (exp_scan_close(reader, &error) || !fits)
        return fits ? GAP_NONE : GAP_TOO_MANY;
    classifier_warn_of_damage(classifier, &error);
    return GAP_DAMAGED_SNAPSHOT;
}

static struct sym_object **find_symbols(const struct model_scan *scan)
{
    const struct classifier *classifier = scan->context;
    return binaries_of_snapshot(&classifier->model->tree, classifier->live.source,
                                &scan->graph->layout, scan->time);
}

static bool find_mapping(const struct model_scan *scan, uint64_t address, uint32_t *site)
{
    const struct classifier *classifier = scan->context;
    return process_heap_find_mapping(classifier->live.heap, address, site);
}

static void tell_listeners(struct classifier *classifier, const struct pointer_graph *graph,
                           const struct exp_scan *scan, bool is_baseline)
{
    struct model_scan event = {classifier->live.process,
                               graph,
                               scan->header.time,
                               is_baseline,
                               find_symbols,
                               find_mapping,
                               classifier};
    MODEL_NOTIFY(classifier->model, scanned, &event);
}

void classifier_show_baseline(struct classifier *classifier, const struct exp_scan *scan)
{
    struct pointer_graph graph = {0};
    if (!build_graph(classifier, scan, &graph))
        tell_listeners(classifier, &graph, scan, true);
    pointer_graph_deinit(&graph);
}

static bool is_suppressed(void *context, uint32_t site)
{
    struct classifier *classifier = context;
    if (!dense_map_get(&classifier->suppressed_sites, site))
        dense_map_put(&classifier->suppressed_sites, site,
                      1 + (model_suppressing_rule(classifier->model, site) != 0));
    return dense_map_get(&classifier->suppressed_sites, site) > 1;
}

static void forget_classes(struct classifier *classifier)
{
    block_map_deinit(&classifier->classes);
    free(classifier->head_sites);
    classifier->head_sites = NULL;
}

void classifier_classify(struct classifier *classifier, const struct exp_scan *scan)
{
    struct pointer_graph graph = {0};
    forget_classes(classifier);
    enum gap gap = build_graph(classifier, scan, &graph);
    *result_of(classifier) = (struct process_scan){
        .has_classes = !gap,
        .gap = gap,
        .header = scan->header,
        .is_cleared = exp_has_parameter(classifier->live.source, "scan", "on"),
        .has_unknown_allocator = graph.has_unknown_allocator,
    };
    process_heap_class_all(classifier->live.heap, gap ? REACH_UNKNOWN : REACH_REACHABLE);
    if (!gap) {
        bool suppresses = classifier->model->selection->suppression_files.count;
        classifier->head_sites =
            reachability_classify(&graph, suppresses ? is_suppressed : NULL, classifier);
        tell_listeners(classifier, &graph, scan, false);
        classifier->classes = graph.map;
        graph.map = (struct block_map){0};
    }
    pointer_graph_deinit(&graph);
}

/* The heap has all scanned blocks as reachable, which most are. False if the block is gone. */
static bool settle_block(const struct classifier *classifier, const struct mapped_block *block)
{
    if (classifier->live.statistics)
        statistics_add_class(classifier->live.statistics, block->site, block->size, block->reach);
    return classifier->live.statistics || block->reach == REACH_REACHABLE ||
           process_heap_reclass(classifier->live.heap, block->address, block->reach);
}

static void book_classes(struct classifier *classifier)
{
    for (uint32_t i = 0; i < classifier->classes.count; i++) {
        const struct mapped_block *block = &classifier->classes.blocks[i];
        if (block->standing != STANDING_SELECTED || !settle_block(classifier, block) ||
            !reach_is_lost(block->reach))
            continue;
        struct lost_structures *sum = &classifier->model->sites[classifier->head_sites[i]].heads;
        sum->bytes += block->size;
        sum->blocks++;
        sum->precede_exit |= result_of(classifier)->header.marker != 0;
        sum->hanging_bytes += block->reach == REACH_LOST ? 0 : (uint64_t)block->size;
        sum->hanging_blocks += block->reach != REACH_LOST;
    }
}

struct process_scan *classifier_end(struct classifier *classifier, enum model_change change)
{
    struct process_scan *result = result_of(classifier);
    result->has_classes &= change == CHANGE_LEAKED;
    classifier->model->has_classes |= result->has_classes;
    if (result->has_classes)
        book_classes(classifier);
    forget_classes(classifier);
    dense_map_clear(&classifier->suppressed_sites);
    free(classifier->heritage.blocks);
    free(classifier);
    return result;
}
