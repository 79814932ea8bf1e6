/* A listener that keeps the exact heap, site by site, at chosen times: evenly spaced ones, markers,
 * and the top of each spike between those. A slice is what happened up to one of these times, since
 * the one before. Whenever slices run out they are joined, so memory does not depend on the length
 * of the run. */
#pragma once

#include "analyzer/model/ages.h"
#include "analyzer/model/slice_sums.h"

struct slice {
    uint64_t time;
    uint64_t level; /* live bytes then */
    bool is_even, is_marker;
    struct slice_changes changes;
};

struct slices {
    /* After slices_finish, the last of these is the latest time. There are none for several
     * experiments, whose clocks need not agree. */
    struct slice *items;
    size_t count;
    uint64_t first_known; /* live statistics know no time before they were first read */

    const struct model *model;
    enum exp_kind kind;
    size_t most_even;
    uint64_t interval;
    size_t past_count, past_changes; /* of the items that are complete */
    size_t markers_known, markers_passed, markers_taken;
    uint64_t time, level, next_end;
    /* Since the last complete slice: up to the highest level so far, and after that. */
    struct slice_sums rising, recent;
    uint64_t top_time, top_level;
    struct slice_sums leaving;
};

/* Before the replay. With `ages`, changes tell which slice their blocks are from, and what was
 * allocated; without, all blocks count as those of slice 0. */
struct slices *slices_create(struct model *model, enum exp_kind kind, size_t most_even,
                             struct ages *ages);
void slices_destroy(struct slices *slices);
/* Makes `items` readable. The replay may go on afterwards. */
void slices_finish(struct slices *slices);
/* Halves the number of even times, unless few are left. Needs slices_finish again. */
bool slices_coarsen(struct slices *slices);
