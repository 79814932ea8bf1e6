/* Looks after the recorded processes' files: packs them, and tidies them when a process has died.
 * It runs on a thread of its own, which answers the tree's doorbell and must never be slow. */
#pragma once

#include "libcollector/collect/launch/run.h"

/* What the user should hear of at the end. */
struct tally {
    uint64_t still_running;
    uint64_t lost_events;
    uint64_t stopped; /* processes with a stop of their own */
    struct exp_stop first_stop;
    bool packed;
    int packing_error;
};

struct supervisor;

/* It rings `watcher_bell` when a process wants a reading or a snapshot, or has mapped new code. */
struct supervisor *supervisor_create(const struct run *run, uint32_t *watcher_bell);
void supervisor_start(struct supervisor *supervisor);
/* Once the program has ended: does all that is left. */
struct tally supervisor_finish(struct supervisor *supervisor, int wait_status, uint64_t end_time);
