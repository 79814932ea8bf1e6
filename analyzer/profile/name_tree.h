/* The call tree by function names, as a flame graph has it: all calls of one function from another
 * are one node. Its paths are the outline's, from `main` to the place. */
#pragma once

#include "analyzer/views/outline.h"

#define NAME_ROOT 0

struct name_node {
    uint32_t parent; /* lower than its own index */
    uint32_t name;   /* in `names` */
};

struct name_tree {
    struct outline *outline;
    /* Nameless callers in a row are one node, named after their file, and the callers of a script
     * or Java frame are only such frames. */
    bool abridged;
    struct name_node *nodes;
    size_t node_count;
    struct string_set names;

    struct id_map node_numbers, name_numbers, file_numbers;
};

void name_tree_init(struct name_tree *tree, struct outline *outline, bool abridged);
void name_tree_deinit(struct name_tree *tree);
/* Finds or adds the node of a site's place. */
uint32_t name_tree_node(struct name_tree *tree, uint32_t site);
