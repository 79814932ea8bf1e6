/* The time stamp counter. */
#pragma once

#include <stdint.h>

/* The kernel's name for it as a clock source. */
#define ARCH_CLOCK_SOURCE "tsc"

/* The processor may read it before earlier instructions have finished. */
static inline __attribute__((always_inline)) uint64_t arch_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

static inline __attribute__((always_inline)) uint64_t arch_ticks_in_order(void)
{
    __builtin_ia32_lfence();
    return arch_ticks();
}
