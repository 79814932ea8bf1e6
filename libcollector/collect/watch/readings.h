/* Decides when to read a process's resident memory, and writes `memory.samples`. */
#pragma once

#include "libcollector/collect/launch/run.h"
#include "libcollector/collect/units.h"
#include "libcollector/collect/watch/roster.h"

#include <sys/param.h>

/* Of one process. Times are on the packet clock. */
struct reading_schedule {
    uint64_t birth;
    uint64_t next_reading, next_glance;
    uint64_t resident; /* at the last reading */
};

static inline uint64_t reading_wanted_at(const struct reading_schedule *schedule)
{
    return MIN(schedule->next_reading, schedule->next_glance);
}

/* How often the readings' frequency has been halved when their file has this size: at every 4 MiB.
 * Where the experiment is to stay small for months, the steps after the first are shorter. */
static inline unsigned readings_thinning(uint64_t size, bool is_frugal)
{
    const uint64_t first_step = 4 * MEBIBYTE, step = is_frugal ? 512 * KIBIBYTE : first_step;
    return size < first_step ? 0
                             : (unsigned)MIN(1 + (size - first_step) / step, is_frugal ? 26 : 16);
}

struct readings;

struct readings *readings_create(const struct run *run);

/* What an attached process had before is known only from its first reading, so that one is taken
 * however soon the recording stops. */
void readings_take_first(struct readings *readings, uint32_t number_in_proc);

struct reading_schedule readings_schedule(const struct readings *readings, uint64_t birth);
/* When readings_attend should next be called; it is later while readings have had their share. */
uint64_t readings_due(const struct readings *readings, const struct reading_schedule *schedule);
void readings_attend(struct readings *readings, const struct roster_entry *process,
                     struct reading_schedule *schedule);

/* Answers the process if it has asked for a reading. */
void readings_serve(struct readings *readings, const struct roster_entry *process,
                    struct exp_control *control);
