/* A listener that keeps the exact heap, site by site, at evenly spaced times. Whenever slices
 * run out, every other one is dropped, so memory does not depend on the length of the run. */
#pragma once

#include "analyzer/model/change_sums.h"
#include "analyzer/model/model.h"

#define SLICE_LIMIT 256

struct slice {
    uint64_t time;
    uint64_t level;              /* live bytes then */
    struct byte_changes changes; /* by site, since the slice before */
};

struct slices {
    /* After slices_finish, the last of these is the latest time. There are none for several
     * experiments, whose clocks need not agree. */
    struct slice items[SLICE_LIMIT + 1];
    size_t count;
    uint64_t first_known; /* live statistics know no time before they were first read */

    const struct model *model;
    enum exp_kind kind;
    size_t past_count;
    unsigned doublings;
    uint64_t time, level;
    struct change_sums recent, leaving;
};

/* Before the replay. */
struct slices *slices_create(struct model *model, enum exp_kind kind);
void slices_destroy(struct slices *slices);
/* Makes `items` readable. The replay may go on afterwards. */
void slices_finish(struct slices *slices);
