#include "analyzer/model/trend.h"

#include "experiments/base/memory.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    FIRST_INTERVAL = 1024,
    SHORTEST_FOR_RATE = 1000000, /* nanoseconds */
    LAST = TREND_POINTS - 1,
    HALF = TREND_POINTS / 2 - 1,
    TWO_THIRDS = TREND_POINTS * 2 / 3 - 1,
    THREE_QUARTERS = TREND_POINTS * 3 / 4 - 1,
};

void trend_add(struct trend *sum, const struct trend *trend)
{
    for (size_t i = 0; i < TREND_POINTS; i++)
        sum->levels[i] += trend->levels[i];
    sum->rate += trend->rate;
}

/* A slow leak on top of much that came early: it never pauses, and does not fade. */
static bool rises_steadily(const float *levels)
{
    for (size_t i = HALF; i < LAST; i++)
        if (levels[i + 1] <= levels[i])
            return false;
    return levels[LAST] - levels[THREE_QUARTERS] >= (levels[THREE_QUARTERS] - levels[HALF]) * 0.6F;
}

/* The least rise that counts, as a share of the final level. A pool of few like blocks that turn
 * over wavers by about the root of their number; a block that realloc enlarges is no such pool. */
static float least_rise(const struct figures *figures, bool turns_over)
{
    float left = (float)figures->leaked_blocks;
    bool is_pool = turns_over && (float)figures->leaked_bytes * (float)figures->allocs <
                                     1.5F * (float)figures->bytes * left;
    return is_pool ? MAX(0.08F, 1.5F / sqrtf(left)) : 0.08F;
}

enum verdict trend_verdict(const struct trend *trend, const struct figures *figures)
{
    /* What stayed from each point on, so that passing blocks and garbage do not count. */
    float kept[TREND_POINTS], final = trend->levels[LAST], early_high = 0;
    for (size_t i = TREND_POINTS; i-- > 0;)
        kept[i] = i == LAST ? final : MIN(trend->levels[i], kept[i + 1]);
    if (final == 0 && figures->leaked_bytes) /* there were no events to take a history from */
        return VERDICT_UNKNOWN;
    unsigned rises = 0;
    for (size_t i = 0; i < TREND_POINTS; i++) {
        rises += kept[i] - (i ? kept[i - 1] : 0) > final / 100;
        early_high = i <= HALF ? MAX(early_high, trend->levels[i]) : early_high;
    }
    bool turns_over = figures->frees > MAX(figures->leaked_blocks, 3);
    bool rose_late = final - kept[THREE_QUARTERS] >= final * least_rise(figures, turns_over) &&
                     final > early_high * 1.1F;
    if ((rises >= 3 && rose_late) || rises_steadily(trend->levels))
        return VERDICT_GROWING;
    return rises >= 3 || turns_over ? VERDICT_LEVELLED_OFF : VERDICT_ONE_OFF;
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {[VERDICT_ONE_OFF] = "one-off",
                                        [VERDICT_LEVELLED_OFF] = "levelled off",
                                        [VERDICT_GROWING] = "growing",
                                        [VERDICT_UNKNOWN] = "no history"};
    return names[verdict];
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
