/* What happened to the heap between two times, added up by site and by the age of the blocks. */
#pragma once

#include "analyzer/model/account.h"
#include "experiments/base/id_map.h"

/* What a change is of. Any lower value is the number of a slice: the change is then in the live
 * blocks that were allocated during that slice. */
#define OF_ALLOCATIONS UINT32_MAX /* all that was allocated, whatever became of it */
#define OF_LEFTOVERS                                                            \
    (UINT32_MAX - 1) /* blocks that went with their process, and were not freed \
                      */

struct slice_change {
    uint32_t site, of;
    struct amount amount;
};

struct slice_changes {
    struct slice_change *items;
    size_t count;
};

/* Starts zeroed. */
struct slice_sums {
    struct slice_changes changes; /* some may be 0 */
    size_t room;
    struct id_map positions; /* by site and `of`: 1 + its position in `changes` */
};

void slice_sums_add(struct slice_sums *sums, struct slice_change change);
/* The sums that are not 0. The caller frees `items`. */
struct slice_changes slice_sums_copy(const struct slice_sums *sums);
/* Takes time only for the sums that it holds. */
void slice_sums_reset(struct slice_sums *sums);
void slice_sums_deinit(struct slice_sums *sums);
