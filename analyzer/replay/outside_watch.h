/* Inside the replay: finds the reading at which a process has most private memory that its blocks
 * do not explain. Where it cannot tell, the memory is taken to be the allocator's. */
#pragma once

#include "analyzer/replay/outside_survey.h"

struct outside_doubt;

/* Of one process. Starts zeroed. */
struct outside_watch {
    struct outside_survey fullest; /* of those that are not judged yet */
    uint64_t least_unsure;         /* from that one on */
    bool has_reading, knows_survivors, has_segment;
    /* What it began with after a fork or an attach, and has kept since: without its arenas, and
     * with them, since the kernel may split one. */
    uint64_t earlier, earlier_with_arenas;
    /* At the last judgement. */
    uint64_t explained; /* of the unsure bytes */
    uint64_t live, allocated;
    uint64_t allocated_before_reading; /* what came since may not be part of `explained` yet */
    struct outside_heap confirmed;
    struct outside_doubt *doubt; /* a finding that later blocks may yet explain, or NULL */
};

void outside_watch_deinit(struct outside_watch *watch);

void outside_watch_measure(struct outside_watch *watch, const struct member *member,
                           const struct exp_memory_reading *reading);
/* Once the model has the levels that go with the readings so far. Sets the process's `outside`.
 * `reading` is the only one since the last call, or NULL under live statistics. */
void outside_watch_judge(struct outside_watch *watch, const struct member *member,
                         const struct exp_memory_reading *reading);
/* Takes from the process's `outside` what the blocks since the last judgement explain. */
void outside_watch_review(struct outside_watch *watch, const struct member *member);
