/* A part of the blocks that another module wants counted apart, such as the MPI library's. All
 * threads change the same counters, so its peak is exact. Hook-safe. */
#pragma once

#include "libcollector/modules/live/accounts.h"

/* NULL while there is no share. */
extern HIDDEN bool (*share_is_member)(const uint64_t *frames, size_t count);

void share_start(bool (*is_member)(const uint64_t *frames, size_t count));
/* `stack` is the lane's latest. */
bool share_has_stack(struct account *account, struct heapledger_lane *lane, uint32_t stack);

void share_count_calls(enum exp_stats_counter counter, uint64_t calls);
void share_move_level(int64_t change);

void share_totals(struct exp_stats_totals *totals);
uint64_t share_take_recent_peak(void);

/* In a forked child. */
void share_detach(void);
