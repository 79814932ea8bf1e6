#include "analyzer/query/verdict.h"

#include <math.h>

enum {
    LAST = TREND_POINTS - 1,
    HALF = TREND_POINTS / 2 - 1,
    THREE_QUARTERS = TREND_POINTS * 3 / 4 - 1,
};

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
