/* Inside the replay: which of a process's blocks a garbage collector has looked at. Only those say
 * anything about a leak. Moments are on the axis of work (stretches.h), unless they are times. */
#pragma once

#include "experiments/format/packet.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { REMEMBERED_COLLECTIONS = 3 };

/* Starts zeroed. */
struct collections {
    bool frees_malloc_blocks; /* as Ruby's and node's do */

    bool was_complete; /* a full one has just finished, so nothing is garbage */
    uint64_t starts[REMEMBERED_COLLECTIONS]; /* the latest first */
    size_t lag;                              /* so many of those may have looked at nothing */

    /* A JVM reports what it has collected in a burst of frees. */
    uint64_t burst_start, last_free_time;
    uint64_t youngest_in_burst, youngest_before; /* births of what was freed */
};

void collections_note_start(struct collections *collections, enum exp_kind kind, uint64_t work);
/* For a Java object. */
void collections_note_free(struct collections *collections, uint64_t birth, uint64_t work,
                           uint64_t time);
/* What was allocated before this has either survived a collection by `time`, or been freed. */
uint64_t collections_horizon(const struct collections *collections, uint64_t time);
