/* Two experiments side by side. Stacks match by their functions, and places by their function, so
 * both survive a rebuild. */
#pragma once

#include "analyzer/query/counterparts.h"
#include "analyzer/query/places.h"

struct change {
    struct figures before, after;
    /* Its largest site: in the new experiment, if that has it. */
    struct findings *found;
    uint32_t site;
    uint64_t site_bytes;
    uint32_t place; /* of a stack: its index in `places` */
};

struct comparison {
    struct findings *old, *new;
    struct change *stacks, *places;
    size_t stack_count, place_count;
    uint32_t *functions[SIDE_COUNT]; /* see counterparts_find */
};

struct comparison comparison_make(struct findings *old, struct findings *new);
void comparison_deinit(struct comparison *comparison);

/* Unless both sides have them, a difference in the classes means nothing. */
static inline bool comparison_has_classes(const struct comparison *comparison)
{
    return comparison->old->totals.has_classes && comparison->new->totals.has_classes;
}

/* Live statistics keep no peak by stack. */
static inline bool comparison_has_peaks(const struct comparison *comparison)
{
    return !comparison->old->model->from_statistics && !comparison->new->model->from_statistics;
}

static inline int64_t change_of(const struct change *change, enum metric metric)
{
    return (int64_t)(change->after.of[metric] - change->before.of[metric]);
}

/* The changes that differ in any figure, with the sizes of their differences, sorted. The caller
 * frees them. */
struct row *changes_ranked(const struct change *changes, size_t *count, enum metric metric);
/* The place's stack that changed most. */
struct culprit change_culprit(const struct comparison *comparison, uint32_t place,
                              enum metric metric);
