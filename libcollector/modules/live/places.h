/* Each place's figures, added up over the accounts. Safe in a signal handler. */
#pragma once

#include "libcollector/modules/live/state.h"

#include <heapledger/live.h>

struct place_list {
    struct exp_stats_tally *sums; /* most bytes first */
    size_t count;
    size_t mapped_size;
};

/* False when out of memory. */
bool places_list(struct place_list *list, uint64_t min_bytes);
void places_release(struct place_list *list);

/* False if there is no such place. */
bool places_sum(uint64_t stack, struct exp_stats_tally *sum);

struct heapledger_place places_figures(const struct exp_stats_tally *sum);
