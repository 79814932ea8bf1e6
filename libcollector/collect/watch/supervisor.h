/* Looks after the recorded processes' files: packs them, and tidies them when a process has died.
 * It also plans the patches that they ask for.
 * It runs on a thread of its own, which answers the tree's doorbell and must never be slow. */
#pragma once

#include "libcollector/collect/launch/run.h"
#include "libcollector/collect/patch/survey.h"

/* What the user should hear of at the end. */
struct tally {
    uint64_t lost_events;
    uint64_t stopped; /* processes with a stop of their own */
    struct exp_stop first_stop;
    bool packed;
    int packing_error;
    int entry_error; /* why a user whom the program became could not be let in */
};

struct supervisor;

/* It rings `watcher_bell` when a process wants a reading or a snapshot, or has mapped new code.
 * `program` is the one that is about to start, or NULL. */
struct supervisor *supervisor_create(const struct run *run, struct surveyor *surveyor,
                                     const char *program, uint32_t *watcher_bell);
/* Before it starts, for a first process that is another user's; see tenants.h. */
bool supervisor_admit(struct supervisor *supervisor, uint32_t user);
void supervisor_adopt_files(struct supervisor *supervisor, uint32_t user);
void supervisor_start(struct supervisor *supervisor);
/* Stops the thread, and notes how the program has ended. */
void supervisor_note_end(struct supervisor *supervisor, int wait_status, uint64_t end_time);
/* Stops the thread, and tidies up after the processes that have ended. Returns whether any is left.
 * The processes still count on being heard: start it again soon, or finish. */
bool supervisor_pause(struct supervisor *supervisor);
/* Whether any was left at the thread's last look. */
bool supervisor_has_wards(const struct supervisor *supervisor);
/* Does all that is left. */
void supervisor_finish(struct supervisor *supervisor);
/* While the thread is stopped. */
struct tally supervisor_tally(const struct supervisor *supervisor);
