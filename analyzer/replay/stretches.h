/* Inside the replay: cuts one process's work into stretches, and notes the lowest level of each of
 * its origins in each. Stretches double when they run out, so memory does not grow with the run. */
#pragma once

#include "analyzer/model/model.h"

/* A site within one process. */
struct origin {
    struct amount live;
    uint64_t lowest;      /* bytes, in the present stretch */
    uint64_t freed_after; /* the work that was done before its last free */
    int64_t allocated;    /* in units of 1 / ONE_BLOCK */
    uint32_t site;
    bool hidden;      /* by a filter on stacks */
    uint8_t part;     /* an enum stack_part, once the process runs a script */
    bool is_overhead; /* its allocations are no work */
    bool is_familiar; /* it is no sign of a start-up */
};

struct stretch {
    uint64_t time, work;   /* at its start */
    size_t new_origins[2]; /* those that do work, and all */
    struct floor {
        uint32_t origin;
        float bytes;
    } * floors; /* by origin: those that differ from the stretch before, or in the first from 0 */
    size_t floor_count;
};

/* Starts zeroed, but for the first three. */
struct stretches {
    uint64_t from; /* a time in the model: what comes before is no part of them */
    uint64_t sample_bytes;
    bool lacks_start_up; /* after an attach, stacks are new only to the recording */
    uint64_t work;       /* allocations so far; see estimated_work */
    uint64_t next_work, length;
    struct stretch past[MOST_STRETCHES], present;
    size_t count;
    size_t known_origins;
    float *last_floors; /* by origin: all those of the last past stretch */
    size_t last_floor_count;
};

/* A sample of a tiny block stands for so many that it would make the axis jump. */
static inline uint64_t estimated_work(struct amount allocated)
{
    enum { SMALLEST_BLOCK = 256 };
    return MAX(1, MIN(whole_blocks((uint64_t)allocated.blocks),
                      (uint64_t)allocated.bytes / SMALLEST_BLOCK));
}

/* In units of 1 / ONE_BLOCK. */
static inline uint64_t origin_frees(const struct origin *origin)
{
    return (uint64_t)origin->allocated - (uint64_t)origin->live.blocks;
}

/* A block that takes the place of one just freed, as in a realloc, leaves no dip. */
static inline void origin_credit(struct origin *origin, const struct stretches *stretches,
                                 struct amount amount)
{
    if (origin->freed_after + 1 != stretches->work)
        origin->lowest = MIN(origin->lowest, (uint64_t)origin->live.bytes);
    amount_add(&origin->live, amount);
    __builtin_add_overflow(origin->allocated, amount.blocks, &origin->allocated);
}

static inline void origin_debit(struct origin *origin, const struct stretches *stretches,
                                struct amount amount)
{
    amount_add(&origin->live, amount_negated(amount));
    origin->freed_after = stretches->work;
}

/* For live statistics, which have changes in place of events. */
static inline void origin_restate(struct origin *origin, const struct stretches *stretches,
                                  struct amount live, struct amount allocated, bool has_freed)
{
    /* The first note is a start, not a rise. */
    origin->lowest =
        stretches->count ? MIN(origin->lowest, (uint64_t)origin->live.bytes) : UINT64_MAX;
    amount_add(&origin->live, live);
    __builtin_add_overflow(origin->allocated, allocated.blocks, &origin->allocated);
    origin->freed_after = has_freed ? stretches->work : origin->freed_after;
}

/* Once `work` has passed `next_work`, and before the origins change by that work. */
void stretches_advance(struct stretches *stretches, uint64_t time, struct origin *origins,
                       size_t count);
/* They begin anew with the next work. */
void stretches_restart(struct stretches *stretches);
bool stretches_have_begun(const struct stretches *stretches);
/* The number of the last one that began at or before this much work. */
size_t stretch_at(const struct stretches *stretches, uint64_t work);

struct work_axis stretches_axis(const struct stretches *stretches, bool is_for_overhead);
/* For the origins in their order. `next` starts zeroed, and is how far each stretch's floors have
 * been read. */
struct trend stretches_trend(const struct stretches *stretches, uint32_t number,
                             const struct origin *origin, size_t next[MOST_STRETCHES]);
/* Forgets the past ones. */
void stretches_clear(struct stretches *stretches);
