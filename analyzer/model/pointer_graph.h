/* What points to what: a snapshot's pointers, laid over the blocks that were live then. */
#pragma once

#include "analyzer/model/block_map.h"
#include "experiments/read/scans.h"

/* The number of the block that is pointed to, and whether the pointer misses its start. */
typedef uint32_t graph_edge;

static inline uint32_t edge_target(graph_edge edge)
{
    return edge >> 1;
}

static inline bool edge_is_interior(graph_edge edge)
{
    return edge & 1;
}

/* A pointer from outside the heap. */
struct graph_root {
    uint64_t address; /* 0 if it lies outside memory */
    graph_edge edge;
    uint32_t owner : 28; /* as in the layout */
    uint32_t role : 4;
};

/* Starts zeroed. */
struct pointer_graph {
    struct block_map map;
    graph_edge *edges; /* a block's lie from its `first_edge` up to the next block's */
    size_t edge_count;
    struct graph_root *roots;
    size_t root_count;
    struct exp_scan_layout layout;
    /* Small blocks lie in memory that is not known as the allocator's, so stale words are roots. */
    bool has_unknown_allocator;
};

/* Whether the site's blocks were allocated by the code of this binary. */
typedef bool site_origin_test(void *context, uint32_t site, const char *path);

/* After `layout` and `map` are set, reads the pointers. False if there are too many. */
bool pointer_graph_link(struct pointer_graph *graph, struct exp_scan_reader *reader,
                        site_origin_test *is_from, void *context);
void pointer_graph_deinit(struct pointer_graph *graph);

/* They end where those of the next block begin. */
static inline const graph_edge *edges_of(const struct pointer_graph *graph, uint32_t block)
{
    return graph->edges + graph->map.blocks[block].first_edge;
}

/* Blocks that wait for a visit, in place of recursion. Starts zeroed; free `blocks`. */
struct work_list {
    uint32_t *blocks;
    size_t count, room;
};

static inline void work_list_add(struct work_list *list, uint32_t block)
{
    if (list->count == list->room)
        list->blocks = mem_resize(list->blocks, list->room = 2 * list->room + 64, sizeof block);
    list->blocks[list->count++] = block;
}
