#include "analyzer/replay/collections.h"

#include <string.h>
#include <sys/param.h>

/* In nanoseconds: a burst of frees that has paused for so long is over. */
#define LONGEST_PAUSE_IN_BURST 100000000

/* Ruby and node sweep lazily, and have finished only when the next collection starts. A JVM counts
 * pauses, and two in a row may belong to a concurrent cycle that leaves young garbage alone. */
void collections_note_start(struct collections *collections, enum exp_kind kind, uint64_t work)
{
    memmove(collections->starts + 1, collections->starts,
            sizeof collections->starts - sizeof *collections->starts);
    collections->starts[0] = work;
    collections->lag = kind == EXP_KIND_JAVA ? 2 : 1;
}

static bool is_burst_over(const struct collections *collections, uint64_t time)
{
    return time - MIN(time, collections->last_free_time) >= LONGEST_PAUSE_IN_BURST;
}

void collections_note_free(struct collections *collections, uint64_t birth, uint64_t work,
                           uint64_t time)
{
    if (birth > collections->burst_start || is_burst_over(collections, time)) {
        collections->youngest_before = collections->youngest_in_burst;
        collections->burst_start = work;
    }
    collections->youngest_in_burst = MAX(collections->youngest_in_burst, birth);
    collections->last_free_time = time;
}

uint64_t collections_horizon(const struct collections *collections, uint64_t time)
{
    if (collections->was_complete)
        return UINT64_MAX;
    return MAX(collections->starts[collections->lag], is_burst_over(collections, time)
                                                          ? collections->youngest_in_burst
                                                          : collections->youngest_before);
}
