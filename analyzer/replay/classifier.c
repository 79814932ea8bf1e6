#include "analyzer/replay/classifier.h"

#include "analyzer/model/reachability.h"
#include "analyzer/replay/binaries.h"
#include "analyzer/replay/estate.h"
#include "analyzer/replay/gaps.h"
#include "analyzer/replay/heap_forks.h"
#include "analyzer/replay/process_heap.h"
#include "analyzer/replay/statistics.h"
#include "experiments/base/dense_map.h"
#include "experiments/read/statistics.h"

#include <stdlib.h>

struct classifier {
    struct model *model;
    struct member *member;
    struct offered_block *listed; /* by a snapshot, for a process without a trace */
    size_t listed_count;

    /* Of the snapshot that gave the classes. */
    struct block_map classes;
    uint32_t *head_sites;
    struct dense_map suppressed_sites; /* 1 + whether it is */
};

struct classifier *classifier_create(struct model *model, struct member *member)
{
    struct classifier *classifier = mem_zeroed(1, sizeof *classifier);
    *classifier = (struct classifier){.model = model, .member = member};
    return classifier;
}

static struct process_scan *result_of(const struct classifier *classifier)
{
    return &classifier->model->processes[classifier->member->process].scan;
}

struct visit {
    const struct member *member;
    bool is_inherited;
    mapped_block_visitor *visit;
    void *context;
};

static void visit_live_block(void *context, const struct live_block *block)
{
    const struct visit *visit = context;
    enum standing standing = !block->hidden    ? STANDING_SELECTED
                             : block->is_early ? STANDING_EARLY
                                               : STANDING_HIDDEN;
    if (visit->is_inherited && !heir_find(visit->member, block->address))
        standing = STANDING_HIDDEN;
    visit->visit(visit->context, &(struct offered_block){
                                     .address = block->address,
                                     .size = block->size,
                                     .standing = standing,
                                     .is_inherited = visit->is_inherited,
                                     .site = block->site,
                                 });
}

static void each_block(void *source, mapped_block_visitor *visit, void *context)
{
    const struct classifier *classifier = source;
    const struct member *member = classifier->member;
    member_each_inherited(member, EXP_KIND_MALLOC, visit_live_block,
                          &(struct visit){member, true, visit, context});
    for (size_t i = 0; i < classifier->listed_count; i++)
        visit(context, &classifier->listed[i]);
    heap_each_block(member->heap, EXP_KIND_MALLOC, visit_live_block,
                    &(struct visit){member, false, visit, context});
}

/* GAP_NONE if the blocks that were live at `time` are known. */
static enum gap gap_at(const struct classifier *classifier, uint64_t time)
{
    enum gap gap = gap_in_blocks(classifier->member->source);
    if (!gap && !member_knows_heritage(classifier->member))
        return GAP_HERITAGE;
    return !gap && classifier->member->heap->last_time > time ? GAP_DAMAGED_SNAPSHOT : gap;
}

static void read_listed_blocks(struct classifier *classifier, struct exp_scan_reader *reader)
{
    struct process_heap *heap = classifier->member->heap;
    for (struct exp_stats_block block; exp_scan_next_block(reader, &block);) {
        if (!classifier->member->statistics)
            continue;
        uint32_t origin = process_heap_origin(heap, block.stack, block.time);
        bool is_early = model_time(heap, block.time) < heap->window_start;
        *MEM_APPEND(classifier->listed, classifier->listed_count) = (struct offered_block){
            .address = block.address,
            .size = block.size,
            .standing = heap->origins[origin].hidden ? STANDING_HIDDEN
                        : is_early                   ? STANDING_EARLY
                                                     : STANDING_SELECTED,
            .site = heap->origins[origin].site,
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

void classifier_warn_of_damage(struct classifier *classifier, const char *message)
{
    model_warn(classifier->model, "damaged_snapshot", false, "%s", message);
}

static enum gap build_graph(struct classifier *classifier, const struct exp_scan *scan,
                            struct pointer_graph *graph)
{
    enum gap gap = gap_at(classifier, scan->header.time);
    if (gap)
        return gap;
    struct exp_scan_reader *reader =
        exp_scan_open(classifier->member->source, scan, &graph->layout);
    read_listed_blocks(classifier, reader);
    bool fits = block_map_init(&graph->map, each_block, classifier);
    free(classifier->listed);
    classifier->listed = NULL;
    classifier->listed_count = 0;
    fits = fits && pointer_graph_link(graph, reader, is_from, classifier->model);
    struct exp_error error;
    if (exp_scan_close(reader, &error) || !fits)
        return fits ? GAP_NONE : GAP_TOO_MANY;
    classifier_warn_of_damage(classifier, error.message);
    return GAP_DAMAGED_SNAPSHOT;
}

static struct sym_object **find_symbols(const struct model_scan *scan)
{
    const struct classifier *classifier = scan->context;
    return binaries_of_snapshot(&classifier->model->tree, classifier->member->source,
                                &scan->graph->layout, scan->time);
}

static bool find_mapping(const struct model_scan *scan, uint64_t address, uint32_t *site)
{
    const struct classifier *classifier = scan->context;
    struct live_block mapping;
    bool found = process_heap_find(classifier->member->heap, EXP_KIND_MMAP, address, &mapping);
    if (found)
        *site = mapping.site;
    return found;
}

static void tell_listeners(struct classifier *classifier, const struct pointer_graph *graph,
                           const struct exp_scan *scan, bool is_baseline)
{
    struct model_scan event = {classifier->member->process,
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

static bool has_low_doubts(const struct block_map *map)
{
    for (uint32_t i = 0; i < map->count && map->blocks[i].address <= UINT32_MAX; i++)
        if (map->blocks[i].reach == REACH_POSSIBLY_LOST &&
            map->blocks[i].standing == STANDING_SELECTED)
            return true;
    return false;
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
        .is_cleared = exp_has_parameter(classifier->member->source, "scan", "on"),
        .has_unknown_allocator = graph.has_unknown_allocator,
    };
    heap_class_all(classifier->member->heap, gap ? REACH_UNKNOWN : REACH_REACHABLE);
    if (!gap) {
        bool suppresses = classifier->model->selection->suppression_files.count;
        classifier->head_sites =
            reachability_classify(&graph, suppresses ? is_suppressed : NULL, classifier);
        result_of(classifier)->has_low_doubts = has_low_doubts(&graph.map);
        tell_listeners(classifier, &graph, scan, false);
        classifier->classes = graph.map;
        graph.map = (struct block_map){0};
    }
    pointer_graph_deinit(&graph);
}

static void book_class(const struct classifier *classifier, const struct mapped_block *block,
                       uint32_t head_site)
{
    bool precedes_exit = result_of(classifier)->header.marker != 0;
    const struct member *member = classifier->member;
    struct process_heap *heap = member->heap;
    if (member->statistics && !heap->is_listed) {
        statistics_add_class(member->statistics, block->site, block->size, block->reach);
        if (reach_is_lost(block->reach))
            lost_structures_add(&model_site_extras(classifier->model, head_site)->heads,
                                block->reach, block->size, precedes_exit);
        return;
    }
    if (block->is_inherited)
        heap = heir_find(member, block->address);
    else if (block->reach == REACH_REACHABLE && !heap->is_listed) /* as most are, from the start */
        return;
    if (heap)
        heap_reclass(heap, block->address, block->reach, head_site, precedes_exit);
}

static void book_classes(const struct classifier *classifier)
{
    enum { LOOKAHEAD = 16 };
    const struct block_map *map = &classifier->classes;
    for (uint32_t i = 0; i < map->count; i++) {
        const struct mapped_block *ahead = &map->blocks[MIN(i + LOOKAHEAD, map->count)];
        if (ahead->is_inherited && ahead->standing == STANDING_SELECTED)
            heir_prefetch(classifier->member, ahead->address);
        if (map->blocks[i].standing == STANDING_SELECTED)
            book_class(classifier, &map->blocks[i], classifier->head_sites[i]);
    }
}

struct process_scan *classifier_end(struct classifier *classifier, enum model_change change)
{
    struct process_scan *result = result_of(classifier);
    result->has_classes &= change == CHANGE_LEAKED;
    /* A launcher's snapshot counts only if a block leaks with the class that it gave. */
    classifier->model->has_classes |=
        result->has_classes && !member_is_outlived(classifier->member);
    /* Blocks that are dropped here may still pass to a descendant, with their classes. */
    bool books = result->has_classes || classifier->member->heap->is_listed ||
                 !classifier->member->statistics;
    if (books)
        book_classes(classifier);
    forget_classes(classifier);
    dense_map_clear(&classifier->suppressed_sites);
    free(classifier);
    return result;
}
