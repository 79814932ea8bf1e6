#include "analyzer/model/trend.h"

#include "experiments/base/memory.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    FIRST_INTERVAL = 1024,
    SHORTEST_FOR_RATE = 1000000, /* nanoseconds */
    LAST = TREND_POINTS - 1,
    TWO_THIRDS = TREND_POINTS * 2 / 3 - 1,
};

void trend_add(struct trend *sum, const struct trend *trend)
{
    for (size_t i = 0; i < TREND_POINTS; i++)
        sum->levels[i] += trend->levels[i];
    sum->rate += trend->rate;
}

static void double_interval(struct checkpoints *checkpoints)
{
    uint64_t interval = checkpoints->interval *= 2;
    struct checkpoint *items = checkpoints->items;
    size_t kept = 1;
    for (size_t i = 1; i < checkpoints->count; i++) {
        if (items[i].time / interval == items[kept - 1].time / interval)
            free(items[i].levels);
        else
            items[kept++] = items[i];
    }
    checkpoints->count = kept;
}

void checkpoints_take(struct checkpoints *checkpoints, uint64_t time, const struct origin *origins,
                      size_t count)
{
    if (!checkpoints->interval)
        checkpoints->interval = FIRST_INTERVAL;
    float *levels = mem_zeroed(count, sizeof *levels);
    for (size_t i = 0; i < count; i++)
        levels[i] = (float)origins[i].live;
    checkpoints->items[checkpoints->count++] = (struct checkpoint){time, levels, count};
    while (checkpoints->count == MAX_CHECKPOINTS)
        double_interval(checkpoints);
    uint64_t last_of_interval = time | (checkpoints->interval - 1);
    checkpoints->next_time = last_of_interval + (last_of_interval < UINT64_MAX);
}

struct trend checkpoints_trend(const struct checkpoints *checkpoints, size_t origin, uint64_t live,
                               uint64_t last_time)
{
    struct trend trend = {.levels[LAST] = (float)live};
    for (size_t i = 0; checkpoints->count && i < LAST; i++) {
        const struct checkpoint *point =
            &checkpoints->items[(i + 1) * checkpoints->count / TREND_POINTS];
        trend.levels[i] = origin < point->count ? point->levels[origin] : 0;
        if (i == TWO_THIRDS && last_time - MIN(last_time, point->time) >= SHORTEST_FOR_RATE)
            trend.rate = ((float)live - trend.levels[i]) * 1e9F / (float)(last_time - point->time);
    }
    return trend;
}

void checkpoints_deinit(struct checkpoints *checkpoints)
{
    for (size_t i = 0; i < checkpoints->count; i++)
        free(checkpoints->items[i].levels);
}
