/* The exact heap, site by site, at evenly spaced times. Whenever the snapshots run out, every
 * other one is dropped, so memory does not depend on the length of the run. */
#pragma once

#include "analyzer/profile/change_sums.h"

#define SNAPSHOT_LIMIT 256

struct snapshot {
    uint64_t time;
    uint64_t level;              /* live bytes then */
    struct byte_changes changes; /* by site, since the snapshot before */
};

/* Starts zeroed. */
struct snapshots {
    /* After snapshots_finish, the last of these is the latest time. */
    struct snapshot items[SNAPSHOT_LIMIT + 1];
    size_t count;

    size_t past_count;
    unsigned doublings;
    uint64_t time, level;
    struct change_sums recent, leaving;
};

void snapshots_add(struct snapshots *snapshots, uint32_t site, uint64_t time, int64_t bytes);
/* For what a process leaves at its end. That takes effect once anything later happens, so that the
 * last snapshot shows the heap with which the run ended. */
void snapshots_add_leaving(struct snapshots *snapshots, uint32_t site, uint64_t time,
                           int64_t bytes);
/* Makes `items` readable up to `time`. More may be added afterwards. */
void snapshots_finish(struct snapshots *snapshots, uint64_t time);
void snapshots_deinit(struct snapshots *snapshots);
