/* A listener that keeps the exact heap, site by site, at evenly spaced times. Whenever snapshots
 * run out, every other one is dropped, so memory does not depend on the length of the run. */
#pragma once

#include "analyzer/model/change_sums.h"
#include "analyzer/model/model.h"

#define SNAPSHOT_LIMIT 256

struct snapshot {
    uint64_t time;
    uint64_t level;              /* live bytes then */
    struct byte_changes changes; /* by site, since the snapshot before */
};

struct snapshots {
    /* After snapshots_finish, the last of these is the latest time. There are none for several
     * experiments, whose clocks need not agree. */
    struct snapshot items[SNAPSHOT_LIMIT + 1];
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
struct snapshots *snapshots_create(struct model *model, enum exp_kind kind);
void snapshots_destroy(struct snapshots *snapshots);
/* Makes `items` readable. The replay may go on afterwards. */
void snapshots_finish(struct snapshots *snapshots);
