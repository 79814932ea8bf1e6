/* The packet clock: nanoseconds, the same in every process of one experiment. */
#pragma once

#include "experiments/base/likely.h"
#include "libcollector/arch/arch.h"

#include ARCH_HEADER(clock.h)

#include <stdint.h>
#include <time.h>

/* With tick_scale 0 it is CLOCK_MONOTONIC; else the processor's counter, scaled. */
struct exp_clock {
    uint64_t tick_scale; /* nanoseconds per tick, times 2^32 */
    uint64_t offset;     /* added after scaling, modulo 2^64 */
};

static inline uint64_t exp_clock_from_ticks(const struct exp_clock *clock, uint64_t ticks)
{
    return (uint64_t)(((unsigned __int128)ticks * clock->tick_scale) >> 32) + clock->offset;
}

/* Hook-safe. Not read before earlier instructions have finished. */
static inline uint64_t exp_clock_now(const struct exp_clock *clock)
{
    if (likely(clock->tick_scale != 0))
        return exp_clock_from_ticks(clock, arch_ticks_in_order());
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
