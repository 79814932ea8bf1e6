/* What all parts of live.so, the module of statistics, share. */
#pragma once

#include "experiments/base/likely.h"
#include "experiments/format/statistics.h"

#include <heapledger/extension.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define SLOW_PATH __attribute__((noinline, cold))
#define HIDDEN __attribute__((visibility("hidden")))

/* Only live.so's own collector gets it started, so this is never NULL where it is used. */
#define HOST (&__collector_extension)

/* Its multiples spread any series of numbers evenly over the high bits. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

struct statistics_state {
    const CollectorInterface *collector;
    struct exp_stats_header *header; /* never NULL */
    const uint64_t *cutoff_time;
    bool is_open; /* this process has an experiment */
    bool by_script_line;
    uint32_t forks;        /* that lie between this process and the start of its program */
    uint32_t openings;     /* of an experiment, here and in those processes */
    uint64_t sample_bytes; /* 0 without `--sample` */
    uint64_t pid;          /* getpid() gives another in the helper of run_with_descriptor */
    size_t frame_capacity; /* holds any stack */
};

extern HIDDEN struct statistics_state statistics;

/* For a value that other threads raise too. */
static inline void raise_to(uint64_t *value, uint64_t least)
{
    for (uint64_t known = exp_stats_load(value); known < least;)
        if (__atomic_compare_exchange_n(value, &known, least, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            break;
}
