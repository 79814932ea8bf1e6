/* What the page's flame graphs are drawn from. */
#pragma once

#include "analyzer/query/path_tree.h"

enum weight {
    WEIGHT_LIVE,
    WEIGHT_PEAK,
    WEIGHT_LEAKED,
    WEIGHT_KEPT,
    WEIGHT_LOST,
    WEIGHT_BYTES,
    WEIGHT_ALLOCS,
    WEIGHT_SHOWN_COUNT,
    WEIGHT_HIGHEST = WEIGHT_SHOWN_COUNT, /* in any slice; it only decides what is kept */
    WEIGHT_COUNT
};

struct weights {
    uint64_t of[WEIGHT_COUNT];
};

extern const char *const weight_keys[WEIGHT_SHOWN_COUNT];

struct weights weights_of(const struct figures *figures);
void weights_add(struct weights *sum, const struct weights *more);
/* The indexes of `items`, by their largest share of any of the totals, for the caller to free.
 * Equal ones stay in order. */
uint32_t *weights_order(const struct weights *items, size_t count, const struct weights *totals);

struct flames {
    struct findings *found;
    struct path_tree calls;
    uint32_t *node_of_site; /* PATH_ROOT for those that are not shown */
    size_t site_count;

    /* Set by flames_weigh. */
    struct weights *of_site;
    struct weights *of_node; /* with all that it calls */
};

void flames_init(struct flames *flames, struct findings *found);
void flames_weigh(struct flames *flames);
void flames_deinit(struct flames *flames);

/* The calls with only its heaviest nodes, parents first. */
struct pruned_tree {
    struct path_node *nodes;
    struct weights *own;
    size_t count;
    uint32_t *of_site;
    size_t left_out; /* nodes, whose weights went to one named PRUNED_NAME under each caller */
};

#define PRUNED_NAME (UINT32_MAX - 1)

struct pruned_tree flames_prune(const struct flames *flames, size_t most);
void pruned_tree_deinit(struct pruned_tree *tree);
