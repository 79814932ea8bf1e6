/* What verdicts need of live statistics: the work between two notes, and whether a place has enough
 * notes to be judged. */
#pragma once

#include "analyzer/replay/statistics_state.h"

/* Before a note or a reading is booked. */
void history_count_work(struct statistics *own, uint64_t work, const struct exp_stats_place *places,
                        size_t count);
bool history_is_too_short(const struct statistics *own, const struct stated_place *place,
                          uint64_t end_time);
