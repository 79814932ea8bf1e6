#include "analyzer/model/history.h"

#include "experiments/base/memory.h"

#include <stdlib.h>

void history_deinit(struct history *history)
{
    for (size_t i = 0; i < history->series_count; i++)
        free(history->series[i].cells);
    free(history->series);
}

void history_reserve(struct history *history, size_t count)
{
    while (history->series_count < count)
        (void)MEM_APPEND(history->series, history->series_count);
}

struct history_cell history_cell_at(const struct history_series *series, size_t index)
{
    uint64_t level = series->level;
    return index < series->used
               ? series->cells[index]
               : (struct history_cell){.lowest = level, .highest = level, .last = level};
}

struct history_cell history_cell_sum(struct history_cell a, struct history_cell b)
{
    amount_add(&a.allocated, b.allocated);
    return (struct history_cell){a.lowest + b.lowest, a.highest + b.highest, a.last + b.last,
                                 a.allocated};
}

struct history_cell history_cell_joined(struct history_cell first, struct history_cell next)
{
    amount_add(&first.allocated, next.allocated);
    return (struct history_cell){MIN(first.lowest, next.lowest), MAX(first.highest, next.highest),
                                 next.last, first.allocated};
}

void history_join(struct history *history, size_t factor)
{
    for (size_t i = 0; i < history->series_count; i++) {
        struct history_series *series = &history->series[i];
        for (size_t cell = 1; cell < series->used; cell++) {
            struct history_cell *whole = &series->cells[cell / factor], part = series->cells[cell];
            *whole = cell % factor ? history_cell_joined(*whole, part) : part;
        }
        series->used = howmany(series->used, factor);
    }
    history->interval *= factor;
}

static void extend(struct history_series *series, size_t used)
{
    while (series->used < used) {
        struct history_cell cell = history_cell_at(series, series->used);
        *MEM_APPEND(series->cells, series->used) = cell;
    }
}

static struct history_cell *apply(struct history *history, struct history_series *series,
                                  uint64_t time, uint64_t change)
{
    if (time >= series->used * history->interval) {
        while (time / history->interval >= history->most_cells)
            history_join(history, history->factor);
        extend(series, time / history->interval + 1);
    }
    struct history_cell *cell = &series->cells[series->used - 1];
    cell->last = series->level += change;
    cell->lowest = MIN(cell->lowest, cell->last);
    cell->highest = MAX(cell->highest, cell->last);
    return cell;
}

static void finish_leaving(struct history *history)
{
    for (size_t i = 0; history->leaving_count && i < history->series_count; i++) {
        struct history_series *series = &history->series[i];
        if (series->leaving)
            apply(history, series, history->leaving_time, series->leaving);
        series->leaving = 0;
    }
    history->leaving_count = 0;
}

struct history_cell *history_change(struct history *history, size_t series, uint64_t time,
                                    uint64_t change)
{
    finish_leaving(history);
    return apply(history, &history->series[series], time, change);
}

void history_leave(struct history *history, size_t series, uint64_t time, uint64_t change)
{
    if (time != history->leaving_time)
        finish_leaving(history);
    history->series[series].leaving += change;
    history->leaving_time = time;
    history->leaving_count++;
}

void history_move(struct history *history, size_t from, size_t to)
{
    finish_leaving(history);
    struct history_series *part = &history->series[from], *sum = &history->series[to];
    extend(sum, part->used);
    for (size_t i = 0; i < sum->used; i++)
        sum->cells[i] = history_cell_sum(sum->cells[i], history_cell_at(part, i));
    sum->level += part->level;
    part->used = part->level = 0;
}
