/* The shortest ways from the roots to the blocks, told by the places of the blocks along them.
 * Here a library's place counts apart for each line of the user's that it serves. */
#pragma once

#include "analyzer/query/findings.h"
#include "experiments/base/dense_map.h"

#define NO_STEP UINT32_MAX

/* The blocks of one place that are reached through the same places before them. A way that comes
 * back to a place, as along a list, stays in that place's step. */
struct hold_step {
    uint32_t previous; /* or NO_STEP, where a root points to them */
    uint32_t holder;
    uint32_t place; /* a number */
    uint32_t site;  /* of its first block */
    uint64_t all_blocks;
    uint64_t bytes, blocks; /* of those that are selected */
};

/* Start with the first two set. */
struct hold_paths {
    struct findings *found;
    const struct string_list *subjects; /* if any, only stacks through these are selected */
    struct hold_step *steps;
    size_t count;
    struct id_map first_steps, next_steps; /* by a holder or a step, and a place: 1 + the step */
    struct dense_map places;               /* by site: see describe_site */
    struct id_map place_numbers;
};

/* The graph has its classes. `holder_of_root` numbers the holders. */
void hold_paths_add(struct hold_paths *paths, const struct pointer_graph *graph,
                    const uint32_t *holder_of_root);
void hold_paths_deinit(struct hold_paths *paths);

struct held_place {
    uint64_t bytes, blocks; /* by any way */
    uint32_t step;          /* the one with most bytes */
};

/* Most bytes first, for the caller to free. */
struct held_place *hold_paths_ranked(const struct hold_paths *paths, size_t *count);

/* `load, doc.c:13` after the prefix, for the caller to free. */
char *place_described(const char *prefix, const struct source_frame *place);
