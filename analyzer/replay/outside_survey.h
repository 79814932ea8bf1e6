/* Inside the replay: sorts the private memory of one reading by whether it can be the allocator's.
 * It looks at mappings and at the territory, and never at single blocks. */
#pragma once

#include "analyzer/replay/member.h"

/* What is left out is the allocator's for sure. */
struct outside_survey {
    struct outside_heap sure;
    /* May hold large blocks, or blocks at addresses that are not known. */
    uint64_t unsure[OUTSIDE_PART_COUNT];
    uint64_t in_aligned; /* of those: where glibc's heaps for threads may have been joined */
    uint64_t in_arenas;  /* what is left out */
};

/* A block from this size on may be a mapping of its own, so it says nothing of its neighbours. */
enum { LEAST_MAPPED_BLOCK = 128 << 10 };

/* Fills in the parts and the mapper. */
struct outside_survey outside_survey_of(const struct member *member,
                                        const struct exp_memory_reading *reading);
