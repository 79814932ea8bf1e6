#include "analyzer/model/reachability.h"

#include <stdlib.h>

struct flood {
    struct pointer_graph *graph;
    struct mapped_block *blocks;
    struct work_list waiting;
};

/* Until a block has a class, it is REACH_UNKNOWN. */
static void offer(struct flood *flood, uint32_t block, enum reach reach)
{
    if (flood->blocks[block].reach == REACH_UNKNOWN) {
        flood->blocks[block].reach = reach;
        work_list_add(&flood->waiting, block);
    }
}

static void follow(struct flood *flood, graph_edge edge, enum reach reach)
{
    if (reach != REACH_REACHABLE || !edge_is_interior(edge))
        offer(flood, edge_target(edge), reach);
}

static void spread(struct flood *flood, enum reach reach)
{
    while (flood->waiting.count) {
        uint32_t block = flood->waiting.blocks[--flood->waiting.count];
        for (const graph_edge *edge = edges_of(flood->graph, block);
             edge < edges_of(flood->graph, block + 1); edge++)
            follow(flood, *edge, reach);
    }
}

static void spread_from_roots(struct flood *flood, enum reach reach)
{
    for (size_t i = 0; i < flood->graph->root_count; i++) {
        follow(flood, flood->graph->roots[i].edge, reach);
        spread(flood, reach);
    }
}

static void find_possibly_lost(struct flood *flood)
{
    spread_from_roots(flood, REACH_POSSIBLY_LOST);
    for (uint32_t block = 0; block < flood->graph->map.count; block++) {
        if (flood->blocks[block].reach != REACH_REACHABLE)
            continue;
        for (const graph_edge *edge = edges_of(flood->graph, block);
             edge < edges_of(flood->graph, block + 1); edge++)
            if (edge_is_interior(*edge))
                offer(flood, edge_target(*edge), REACH_POSSIBLY_LOST);
        spread(flood, REACH_POSSIBLY_LOST);
    }
}

/* What a possibly lost block points to has a class already, so only lost blocks pass it on. */
static void cover_suppressed(struct flood *flood, site_test *is_suppressed, void *context)
{
    for (uint32_t block = 0; block < flood->graph->map.count; block++) {
        if (flood->blocks[block].reach == REACH_UNKNOWN &&
            is_suppressed(context, flood->blocks[block].site)) {
            offer(flood, block, REACH_COVERED);
            spread(flood, REACH_COVERED);
        }
    }
}

/* By site, so that in a ring the stack that was seen first is the head: a document, not its node.
 */
static uint32_t *list_lost(const struct flood *flood, uint32_t *count)
{
    const struct mapped_block *first = flood->blocks, *end = first + flood->graph->map.count;
    uint32_t last_site = 0;
    for (const struct mapped_block *block = first; block < end; block++)
        last_site = block->reach == REACH_UNKNOWN ? MAX(last_site, block->site) : last_site;
    uint32_t *starts = mem_zeroed((size_t)last_site + 2, sizeof *starts);
    for (const struct mapped_block *block = first; block < end; block++)
        if (block->reach == REACH_UNKNOWN)
            starts[block->site + 1]++;
    for (size_t site = 0; site <= last_site; site++)
        starts[site + 1] += starts[site];
    *count = starts[last_site + 1];
    uint32_t *lost = mem_zeroed(*count, sizeof *lost);
    for (const struct mapped_block *block = first; block < end; block++)
        if (block->reach == REACH_UNKNOWN)
            lost[starts[block->site]++] = (uint32_t)(block - first);
    free(starts);
    return lost;
}

/* Keeps those that no earlier one leads to. So the last is a head, and going backward, so is each
 * that no head has led to. */
static uint32_t keep_candidates(struct flood *flood, uint32_t *lost, uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (flood->blocks[lost[i]].is_visited)
            continue;
        flood->blocks[lost[i]].is_visited = true;
        work_list_add(&flood->waiting, lost[kept++] = lost[i]);
        while (flood->waiting.count) {
            uint32_t block = flood->waiting.blocks[--flood->waiting.count];
            for (const graph_edge *edge = edges_of(flood->graph, block);
                 edge < edges_of(flood->graph, block + 1); edge++) {
                struct mapped_block *target = &flood->blocks[edge_target(*edge)];
                if (target->reach == REACH_UNKNOWN && !target->is_visited) {
                    target->is_visited = true;
                    work_list_add(&flood->waiting, edge_target(*edge));
                }
            }
        }
    }
    return kept;
}

static void gather_structure(struct flood *flood, uint32_t head, uint32_t *head_sites)
{
    bool is_shown = flood->blocks[head].standing == STANDING_SELECTED;
    offer(flood, head, REACH_LOST);
    while (flood->waiting.count) {
        uint32_t block = flood->waiting.blocks[--flood->waiting.count];
        head_sites[block] = flood->blocks[is_shown ? head : block].site;
        for (const graph_edge *edge = edges_of(flood->graph, block);
             edge < edges_of(flood->graph, block + 1); edge++)
            offer(flood, edge_target(*edge), REACH_INDIRECTLY_LOST);
    }
}

uint32_t *reachability_classify(struct pointer_graph *graph, site_test *is_suppressed,
                                void *context)
{
    struct flood flood = {graph, graph->map.blocks, {0}};
    spread_from_roots(&flood, REACH_REACHABLE);
    find_possibly_lost(&flood);
    if (is_suppressed)
        cover_suppressed(&flood, is_suppressed, context);
    uint32_t count, *lost = list_lost(&flood, &count);
    count = keep_candidates(&flood, lost, count);
    lost = mem_resize(lost, count, sizeof *lost);
    uint32_t *head_sites = mem_zeroed(graph->map.count, sizeof *head_sites);
    while (count)
        gather_structure(&flood, lost[--count], head_sites);
    free(lost);
    free(flood.waiting.blocks);
    return head_sites;
}
