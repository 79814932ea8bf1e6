#include "analyzer/views/history.h"

#include "experiments/read/memory.h"

#include <stdlib.h>
#include <sys/param.h>

enum { FIRST_INTERVAL = 1000, MOST_SHOWN = 20 };

static void join_changes(struct history_series *series, size_t factor)
{
    for (size_t i = 1; i < HISTORY_INTERVALS; i++) {
        uint64_t change = series->change[i];
        series->change[i] = 0;
        series->change[i / factor] += change;
    }
}

static void join_intervals(struct history *history, size_t factor)
{
    join_changes(&history->total, factor);
    for (size_t i = 0; i < history->series_count; i++)
        join_changes(&history->series[i], factor);
    for (size_t i = 0; i < history->used; i++) {
        struct history_extremes part = history->extremes[i];
        struct history_extremes *whole = &history->extremes[i / factor];
        whole->lowest = i % factor ? MIN(whole->lowest, part.lowest) : part.lowest;
        whole->highest = i % factor ? MAX(whole->highest, part.highest) : part.highest;
    }
    history->used = (history->used + factor - 1) / factor;
    history->interval *= factor;
}

static void advance(struct history *history, uint64_t time)
{
    if (!history->interval)
        history->interval = FIRST_INTERVAL;
    while (time / history->interval >= history->used) {
        uint64_t level = history->total.level;
        if (history->used == HISTORY_INTERVALS)
            join_intervals(history, 10);
        else
            history->extremes[history->used++] = (struct history_extremes){level, level};
    }
}

static void change(struct history_series *series, size_t interval, int64_t bytes)
{
    series->change[interval] += bytes;
    series->level += bytes;
    series->highest = MAX(series->highest, series->level);
}

void history_add(struct history *history, size_t series, uint64_t time, int64_t bytes)
{
    if (series == history->series_count)
        (void)MEM_APPEND(history->series, history->series_count);
    advance(history, time);
    size_t now = history->used - 1;
    change(&history->series[series], now, bytes);
    change(&history->total, now, bytes);
    struct history_extremes *extremes = &history->extremes[now];
    extremes->lowest = MIN(extremes->lowest, history->total.level);
    extremes->highest = MAX(extremes->highest, history->total.level);
}

void history_coarsen(struct history *history)
{
    if (history->used > MOST_SHOWN)
        join_intervals(history, history->used <= 2 * MOST_SHOWN ? 2 : 5);
}

uint64_t history_level(const struct history_series *series, size_t interval)
{
    uint64_t level = 0;
    for (size_t i = 0; i <= interval; i++)
        level += series->change[i];
    return level;
}

void history_deinit(struct history *history)
{
    free(history->series);
}
