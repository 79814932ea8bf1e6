/* Live bytes over time, in total and for any number of series. The intervals grow tenfold whenever
 * they run out, so memory does not depend on the length of the run. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define HISTORY_INTERVALS 100

struct history_series {
    uint64_t level, highest;
    uint64_t change[HISTORY_INTERVALS]; /* modulo 2^64 */
};

struct history_extremes {
    uint64_t lowest, highest;
};

/* Starts zeroed. */
struct history {
    uint64_t interval; /* nanoseconds */
    size_t used;       /* intervals */
    struct history_series total;
    struct history_extremes extremes[HISTORY_INTERVALS]; /* of the total */
    struct history_series *series;
    size_t series_count;
};

/* `time` counts from the start. A `series` equal to the count adds one. */
void history_add(struct history *history, size_t series, uint64_t time, int64_t bytes);
/* Joins intervals until there are at most 20. Nothing may be added afterwards. */
void history_coarsen(struct history *history);
/* At the end of the interval. */
uint64_t history_level(const struct history_series *series, size_t interval);
void history_deinit(struct history *history);
