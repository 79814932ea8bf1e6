/* Quantities over time. The intervals grow whenever they run out, so memory does not depend on the
 * length of the run. */
#pragma once

#include "analyzer/model/account.h"

#include <stddef.h>

struct history_cell {
    uint64_t lowest, highest, last;
    struct amount allocated;
};

/* After its `used` cells it stays at `level`. */
struct history_series {
    struct history_cell *cells;
    size_t used;
    uint64_t level;
    uint64_t leaving; /* see history_leave */
};

/* Start with the first three set. */
struct history {
    uint64_t interval; /* nanoseconds */
    size_t most_cells;
    size_t factor; /* by which the interval grows */
    struct history_series *series;
    size_t series_count;
    uint64_t leaving_time;
    size_t leaving_count;
};

void history_deinit(struct history *history);
/* Adds series until there are `count`. */
void history_reserve(struct history *history, size_t count);

/* `time` counts from the start, and `change` modulo 2^64. Gives the cell of that time. */
struct history_cell *history_change(struct history *history, size_t series, uint64_t time,
                                    uint64_t change);
/* For what a process leaves at its end. It goes only once more happens, so the last cell has it. */
void history_leave(struct history *history, size_t series, uint64_t time, uint64_t change);
/* Makes each `factor` intervals one. */
void history_join(struct history *history, size_t factor);
/* Adds one series to another, cell by cell, and empties it. */
void history_move(struct history *history, size_t from, size_t to);

struct history_cell history_cell_at(const struct history_series *series, size_t index);
/* Of two quantities in one interval. */
struct history_cell history_cell_sum(struct history_cell a, struct history_cell b);
/* Of one quantity in two intervals. */
struct history_cell history_cell_joined(struct history_cell first, struct history_cell next);
