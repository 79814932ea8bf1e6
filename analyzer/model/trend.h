/* How the live bytes of a site went in one process, on the axis of the work that it did. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A process's allocations are cut into equal stretches: up to this many, and at least half. */
#define MOST_STRETCHES 64
/* Less growth than this, in bytes, is no evidence. */
#define LEAST_RISE 8192
#define LEAST_STEPS 4

struct work_axis {
    uint32_t count;                 /* of the stretches */
    uint64_t times[MOST_STRETCHES]; /* at which they began */
    uint64_t start_up;              /* a bit for each in which the process met many new stacks */
    uint64_t sample_bytes;
};

/* A process that runs a script has variants of its axis, numbered by these bits. */
enum {
    AXIS_OVERHEAD = 1,  /* for the interpreter's own stacks, whose start-up lasts longer */
    AXIS_COLLECTED = 2, /* it ends at the last collection */
    AXIS_VARIANTS = 4
};

/* The stretches before this one may be a warm-up, so what rose in them proves nothing. */
static inline uint32_t first_judged_stretch(uint32_t count)
{
    return count / 3;
}

/* What a level has gained on the way to a stretch, unless that was start-up. */
static inline float work_axis_step(const struct work_axis *axis, const float *levels, uint32_t to)
{
    return axis->start_up >> (to - 1) & 1 ? 0 : levels[to] - levels[to - 1];
}

struct trend {
    uint32_t site, process;
    uint32_t axis;                /* among those of its process */
    uint32_t freed_until;         /* 1 + the stretch of its last free, or 0 */
    uint64_t allocs, frees;       /* blocks */
    float rise;                   /* of what stayed, from the first judged stretch on */
    float floors[MOST_STRETCHES]; /* the lowest level in each stretch */
};

/* What stayed from each stretch to the end, so that passing blocks and garbage do not count. */
static inline void trend_stayed(const float *floors, uint32_t count, float *stayed)
{
    for (uint32_t i = count; i-- > 0;)
        stayed[i] = i + 1 < count && stayed[i + 1] < floors[i] ? stayed[i + 1] : floors[i];
}
