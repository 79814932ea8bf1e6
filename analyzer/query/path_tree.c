#include "analyzer/query/path_tree.h"

#include <stdlib.h>

void path_tree_deinit(struct path_tree *tree)
{
    free(tree->nodes);
    id_map_clear(&tree->children);
}

size_t path_tree_size(struct path_tree *tree)
{
    if (!tree->count)
        MEM_APPEND(tree->nodes, tree->count)->key = UINT32_MAX;
    return tree->count;
}

uint32_t path_tree_child(struct path_tree *tree, struct path_node child)
{
    uint64_t key = (uint64_t)child.parent << 32 | child.key;
    uint64_t node = id_map_get(&tree->children, key);
    if (!node) {
        id_map_put(&tree->children, key, node = path_tree_size(tree));
        *MEM_APPEND(tree->nodes, tree->count) = child;
    }
    return (uint32_t)node;
}

uint32_t path_tree_add(struct path_tree *tree, struct findings *found, uint32_t site)
{
    struct path path = site_path(found, site);
    bool in_script = tree->skips_interpreter && path.has_script;
    uint32_t node = PATH_ROOT;
    for (size_t step = 0; step < path.end - path.place; step++) {
        size_t depth = tree->from_places ? path.place + step : path.end - 1 - step;
        const struct outline_line *line = &found->outline.lines[path.lines[depth]];
        bool is_caller = depth != path.place;
        enum nameless nameless =
            is_caller && !line->frame.function ? tree->nameless : NAMELESS_KEPT;
        if (nameless == NAMELESS_SKIPPED ||
            (is_caller && in_script && frame_is_native(&line->frame)))
            continue;
        bool joins = nameless == NAMELESS_JOINED && line->frame.object;
        uint32_t key = tree->key_of ? tree->key_of(tree->context, found, path.lines[depth], joins)
                                    : line->numbers[tree->grain];
        if (!joins || node == PATH_ROOT || tree->nodes[node].key != key)
            node = path_tree_child(tree, (struct path_node){node, path.lines[depth], key});
    }
    return node;
}

static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct branch *branches = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint64_t x = branches[a].value, y = branches[b].value;
    return x != y ? (x < y) - (x > y) : (a > b) - (a < b);
}

uint32_t *branches_weigh(const struct path_tree *tree, struct branch *branches)
{
    uint32_t *order = mem_zeroed(tree->count, sizeof *order);
    for (size_t node = tree->count - 1; node > PATH_ROOT; node--) {
        branches[tree->nodes[node].parent].value += branches[node].value;
        order[node - 1] = (uint32_t)node;
    }
    qsort_r(order, tree->count - 1, sizeof *order, compare_nodes, branches);
    return order;
}

void branches_link(const struct path_tree *tree, struct branch *branches, const uint32_t *nodes,
                   size_t count)
{
    while (count-- > 0) {
        struct branch *parent = &branches[tree->nodes[nodes[count]].parent];
        branches[nodes[count]].next_sibling = parent->first_child;
        parent->first_child = nodes[count];
    }
}
