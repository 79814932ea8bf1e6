/* Chooses the packet clock, and measures the rate of the processor's counter if it is that. */
#pragma once

#include "experiments/format/clock.h"

struct clock_pair {
    uint64_t ticks;
    uint64_t nanoseconds;
};

/* Call this first, do other work, then pass its result on: the wait is then short or none. */
struct clock_pair calibration_begin(void);
struct exp_clock calibration_finish(struct clock_pair first);
