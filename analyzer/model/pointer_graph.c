#include "analyzer/model/pointer_graph.h"

#include "analyzer/model/call_tree.h"

#include <stdlib.h>

enum { WORD = sizeof(uint64_t), PAGE_SHIFT = EXP_PAGE_MAP_SHIFT, CHUNK_ALIGNMENT = 16 };
#define NO_EDGE UINT32_MAX

/* Moves through the blocks and the regions, in step with the pointers. */
struct linker {
    struct pointer_graph *graph;
    site_origin_test *is_from;
    void *context;
    uint32_t passed_blocks; /* those that start at or before the pointer */
    uint32_t linked_blocks;
    size_t region;
    size_t edge_room;
};

/* Where a pointer lies. */
struct word {
    uint64_t address;
    const struct exp_scan_region *region;
    uint32_t block; /* or NO_BLOCK */
};

static graph_edge edge_to(const struct block_map *map, uint32_t target, uint64_t value)
{
    if (target == NO_BLOCK)
        return NO_EDGE;
    uint64_t offset = value - map->blocks[target].address;
    return offset < map->blocks[target].size || !offset ? target << 1 | (offset != 0) : NO_EDGE;
}

/* glibc's pointers to a free chunk point at its header, which overlaps the block before it. */
static bool is_chunk_header(const struct mapped_block *block, uint64_t value)
{
    return value != block->address && value % CHUNK_ALIGNMENT == 0 &&
           mapped_block_end(block) - value <= WORD;
}

static bool shares_page(const struct mapped_block *before, uint64_t address)
{
    return (MAX(mapped_block_end(before), before->address + 1) - 1) >> PAGE_SHIFT ==
           address >> PAGE_SHIFT;
}

/* A block that has a mapping of its own leaves old words in the rest of its first and last page. */
static bool is_beside_block(const struct linker *linker, uint64_t address)
{
    const struct block_map *map = &linker->graph->map;
    uint32_t next = linker->passed_blocks;
    return (next && shares_page(&map->blocks[next - 1], address)) ||
           (next < map->count && map->blocks[next].address >> PAGE_SHIFT == address >> PAGE_SHIFT);
}

/* Of a word that lies in no block. */
static bool is_root(const struct linker *linker, const struct exp_scan_region *region,
                    uint64_t value, const struct mapped_block *target)
{
    const struct exp_scan_object *objects = linker->graph->layout.objects;
    switch (region->role) {
    case EXP_ROLE_ALLOCATOR_DATA:
        return linker->is_from(linker->context, target->site, objects[region->owner].path);
    case EXP_ROLE_DATA:
        return !is_chunk_header(target, value) ||
               runtime_of_path(objects[region->owner].path) != RUNTIME_C;
    default:
        return true;
    }
}

static void add_root(struct pointer_graph *graph, uint64_t address, graph_edge edge,
                     enum exp_scan_role role, uint32_t owner)
{
    *MEM_APPEND(graph->roots, graph->root_count) = (struct graph_root){address, edge, owner, role};
}

static const struct exp_scan_region *pass_regions(const struct exp_scan_layout *layout,
                                                  size_t *next, uint64_t address)
{
    for (; *next < layout->region_count; ++*next) {
        const struct exp_scan_region *region = &layout->regions[*next];
        if (address < region->start + region->size)
            return address < region->start ? NULL : region;
    }
    return NULL;
}

/* The blocks before this one have all their edges. */
static void begin_edges_of(struct linker *linker, uint32_t block)
{
    while (linker->linked_blocks <= block)
        linker->graph->map.blocks[linker->linked_blocks++].first_edge =
            (uint32_t)linker->graph->edge_count;
}

static void add_edge(struct linker *linker, uint32_t source, graph_edge edge)
{
    struct pointer_graph *graph = linker->graph;
    begin_edges_of(linker, source);
    if (graph->edge_count == linker->edge_room)
        graph->edges = mem_resize(graph->edges, linker->edge_room *= 2, sizeof edge);
    graph->edges[graph->edge_count++] = edge;
}

/* False for a word that is stale whatever it holds. */
static bool locate(struct linker *linker, uint64_t address, struct word *word)
{
    const struct block_map *map = &linker->graph->map;
    const struct exp_scan_region *region =
        pass_regions(&linker->graph->layout, &linker->region, address);
    if (!region)
        return false;
    while (linker->passed_blocks < map->count &&
           map->blocks[linker->passed_blocks].address <= address)
        linker->passed_blocks++;
    uint32_t before = linker->passed_blocks - 1;
    /* A thread's stack may be a block, and holds what it points to even if nothing holds it. */
    bool is_in_block = before != NO_BLOCK && region->role != EXP_ROLE_STACK &&
                       region->role != EXP_ROLE_THREAD_LOCAL &&
                       address - map->blocks[before].address + WORD <= map->blocks[before].size;
    *word = (struct word){address, region, is_in_block ? before : NO_BLOCK};
    return is_in_block || (region->role != EXP_ROLE_ALLOCATOR &&
                           (region->role != EXP_ROLE_MAPPING || !is_beside_block(linker, address)));
}

static void link_pointers(struct linker *linker, const struct exp_pointer *pointers, size_t all)
{
    struct pointer_graph *graph = linker->graph;
    struct word words[SEARCHES_AT_ONCE];
    uint64_t values[SEARCHES_AT_ONCE];
    uint32_t targets[SEARCHES_AT_ONCE];
    size_t count = 0;
    for (size_t i = 0; i < all; i++) {
        values[count] = pointers[i].value;
        count += locate(linker, pointers[i].address, &words[count]);
    }
    block_map_find_before(&graph->map, values, count, targets);
    for (size_t i = 0; i < count; i++) {
        graph_edge edge = edge_to(&graph->map, targets[i], values[i]);
        if (edge == NO_EDGE || targets[i] == words[i].block)
            continue;
        if (words[i].block != NO_BLOCK)
            add_edge(linker, words[i].block, edge);
        else if (is_root(linker, words[i].region, values[i], &graph->map.blocks[targets[i]]))
            add_root(graph, words[i].address, edge, words[i].region->role, words[i].region->owner);
    }
}

static void link_loose(struct pointer_graph *graph, const struct exp_scan_loose *loose)
{
    uint32_t target;
    block_map_find_before(&graph->map, &loose->value, 1, &target);
    graph_edge edge = edge_to(&graph->map, target, loose->value);
    if (edge != NO_EDGE)
        add_root(graph, 0, edge, loose->role, loose->owner);
}

static bool has_unknown_allocator(const struct pointer_graph *graph)
{
    size_t next = 0;
    const struct mapped_block *blocks = graph->map.blocks;
    for (uint32_t i = 1; i < graph->map.count; i++) {
        const struct exp_scan_region *region =
            pass_regions(&graph->layout, &next, blocks[i].address);
        if (region && region->role == EXP_ROLE_MAPPING &&
            shares_page(&blocks[i - 1], blocks[i].address))
            return true;
    }
    return false;
}

bool pointer_graph_link(struct pointer_graph *graph, struct exp_scan_reader *reader,
                        site_origin_test *is_from, void *context)
{
    struct linker linker = {graph, is_from, context, .edge_room = SEARCHES_AT_ONCE};
    graph->edges = mem_zeroed(linker.edge_room, sizeof *graph->edges);
    struct exp_pointer pointers[SEARCHES_AT_ONCE];
    for (size_t count; (count = exp_scan_next_pointers(reader, pointers, SEARCHES_AT_ONCE));) {
        if (graph->edge_count > UINT32_MAX - count)
            return false;
        link_pointers(&linker, pointers, count);
    }
    begin_edges_of(&linker, graph->map.count);
    for (size_t i = 0; i < graph->layout.loose_count; i++)
        link_loose(graph, &graph->layout.loose[i]);
    graph->has_unknown_allocator = has_unknown_allocator(graph);
    return true;
}

void pointer_graph_deinit(struct pointer_graph *graph)
{
    block_map_deinit(&graph->map);
    exp_scan_layout_clear(&graph->layout);
    free(graph->edges);
    free(graph->roots);
    *graph = (struct pointer_graph){0};
}
