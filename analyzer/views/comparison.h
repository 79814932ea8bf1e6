/* Two experiments side by side. Stacks match by the names of their functions, and places by their
 * function, so both survive a rebuild. */
#pragma once

#include "analyzer/views/place_ranking.h"

struct change {
    struct figures before, after;
    /* Its largest site: in the new experiment, if that has it. */
    struct report *report;
    uint32_t site;
    uint64_t site_bytes;
    uint32_t place; /* of a stack: its index in `places` */
};

struct comparison {
    struct report *old, *new;
    struct change *stacks, *places;
    size_t stack_count, place_count;
};

struct comparison comparison_make(struct report *old, struct report *new);
void comparison_deinit(struct comparison *comparison);

static inline int64_t change_of(const struct change *change, enum metric metric)
{
    return (int64_t)(metric_value(&change->after, metric) - metric_value(&change->before, metric));
}

/* The indexes of the changes that differ in any figure, largest in `metric` first. The caller
 * frees them. */
struct row *changes_ranked(const struct change *changes, size_t *count, enum metric metric);
/* With the line and the callers of its stack that changed most. */
struct place comparison_place(const struct comparison *comparison, uint32_t place,
                              enum metric metric);
