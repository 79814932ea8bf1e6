/* A listener that keeps live bytes and resident memory over time, in a fixed amount of memory.
 * Several experiments are laid over each other from their starts, and add up. The markers are in
 * the model's experiments. */
#pragma once

#include "analyzer/model/model.h"

struct timeline_point {
    uint64_t start, end;    /* nanoseconds */
    uint64_t highest, live; /* bytes: the most in the interval, and at its end */
    uint64_t allocs, bytes; /* allocated in the interval */
    uint64_t resident;      /* the most of all processes' latest readings, without the profiler */
};

struct timeline;

/* Before the replay. It follows every kind of memory, and must outlast the replay. */
struct timeline *timeline_create(struct model *model);
void timeline_destroy(struct timeline *timeline);

/* At most `most` equal intervals (and no more than 1,024) that cover the window, for the caller
 * to free. May be called between the steps of a replay. */
struct timeline_point *timeline_points(const struct timeline *timeline, enum exp_kind kind,
                                       size_t most, size_t *count);
