/* When to read a process's resident memory. A glance at its total is cheap; a reading makes the
 * kernel visit every page. It knows no clock and no file. */
#pragma once

#include "libcollector/collect/watch/allowance.h"

#include <stdbool.h>

/* What holds for all processes of a run. */
struct reading_pace {
    uint64_t period; /* of -S */
    bool is_sampling;
    unsigned thinning; /* how often the frequency has been halved */
};

struct reading_schedule {
    uint64_t birth;
    uint64_t next_glance, next_by_period, next_by_age;
    uint64_t read_size;                 /* at the last reading */
    uint64_t steady_size, steady_since; /* it has stayed close to this */
    struct allowance extra;             /* for the readings that merely refine the curve */
};

/* How often the readings' frequency has been halved when their file has this size: at every 4 MiB.
 * Where the experiment is to stay small for months, the steps after the first are shorter. */
unsigned reading_thinning(uint64_t size, bool is_frugal);

struct reading_schedule reading_schedule_start(struct reading_pace pace, uint64_t birth);

/* When the next glance is wanted. */
uint64_t reading_schedule_next(const struct reading_schedule *schedule);

/* Takes in a glance, plans the next, and tells whether to take a reading now. */
bool reading_schedule_glance(struct reading_schedule *schedule, struct reading_pace pace,
                             uint64_t now, uint64_t resident);

/* After that reading, which has taken `cost` of processor time. */
void reading_schedule_read(struct reading_schedule *schedule, struct reading_pace pace,
                           uint64_t now, uint64_t resident, uint64_t cost);
