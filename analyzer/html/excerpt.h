/* As much of a path tree as the page has room for. What is pruned stays with its place, under a
 * frame that stands for it, so that the figures of the places that are kept are whole. */
#pragma once

#include "analyzer/html/frames.h"
#include "analyzer/query/path_tree.h"

/* The paths from `main` to the places, with the page's frames as keys. */
struct page_calls {
    struct page_frames frames;
    struct path_tree tree;
};

/* It must not move. */
void page_calls_init(struct page_calls *calls, const struct comparison *comparison);
void page_calls_deinit(struct page_calls *calls);

/* A site, or a stack of a comparison. */
struct leaf {
    uint32_t node;
    uint32_t place; /* NO_PLACE if it is not shown */
    double share;   /* its largest of any total */
};

/* The largest part that these figures have of any of the totals. */
double figures_share(const struct figures *figures, const struct figures *totals);

struct excerpt_limits {
    size_t nodes, places;
};

#define NO_STACK UINT32_MAX

struct excerpt {
    const struct page_frames *all_frames;
    uint32_t *frames; /* those that it uses */
    size_t frame_count;
    struct path_tree tree; /* its keys are indexes in `frames` */
    uint32_t *places;      /* those that it keeps; NO_PLACE stands for all others */
    size_t place_count;
    struct excerpt_stack {
        uint32_t node, place;
    } * stacks;
    size_t stack_count;
    uint32_t *stack_of_leaf; /* or NO_STACK */
    size_t leaves_left_out, places_left_out;

    struct id_map frame_numbers, stack_numbers;
};

struct excerpt excerpt_make(struct page_calls *calls, const struct leaf *leaves, size_t leaf_count,
                            size_t place_count, struct excerpt_limits most);
void excerpt_deinit(struct excerpt *excerpt);
