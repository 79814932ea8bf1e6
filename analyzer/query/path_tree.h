/* The path tree: sites' paths between `main` and their places, joined where they begin alike. */
#pragma once

#include "analyzer/query/findings.h"

#define PATH_ROOT 0

struct path_node {
    uint32_t parent; /* lower than its own index */
    uint32_t line;   /* in the outline: the first that led here */
    uint32_t key;    /* its number in the grain */
};

/* What becomes of callers without names. */
enum nameless {
    NAMELESS_KEPT,
    NAMELESS_SKIPPED,
    NAMELESS_JOINED, /* those of one binary in a row are one node; needs `key_of` */
};

/* Start with the shape set, and the rest zeroed. */
struct path_tree {
    enum grain grain;
    bool from_places;       /* and not from `main` */
    bool skips_interpreter; /* the callers of a script or Java frame are only such frames */
    enum nameless nameless;
    /* Optional, in place of the grain. `is_joined` asks for the key of the line's whole binary. */
    uint32_t (*key_of)(void *context, struct findings *found, uint32_t line, bool is_joined);
    void *context;

    struct path_node *nodes; /* none until something is added */
    size_t count;
    struct id_map children;
};

void path_tree_deinit(struct path_tree *tree);
/* Finds or adds it. */
uint32_t path_tree_child(struct path_tree *tree, struct path_node child);
/* Finds or adds a site's path, and gives its last node. */
uint32_t path_tree_add(struct path_tree *tree, struct findings *found, uint32_t site);
/* The number of nodes, which is at least 1. */
size_t path_tree_size(struct path_tree *tree);

/* A tree's nodes, weighed by one figure. */
struct branch {
    uint64_t value;                     /* with all that lies below it */
    uint32_t first_child, next_sibling; /* among those that are linked; or PATH_ROOT */
};

/* `branches` come with their own values. Adds those to their parents', and gives the nodes but for
 * the root, heaviest first, for the caller to free. A parent comes before its children. */
uint32_t *branches_weigh(const struct path_tree *tree, struct branch *branches);
/* Links these nodes, so that siblings keep their order. */
void branches_link(const struct path_tree *tree, struct branch *branches, const uint32_t *nodes,
                   size_t count);
