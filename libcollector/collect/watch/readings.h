/* Reads the processes' resident memory, and writes `memory.samples`. */
#pragma once

#include "libcollector/collect/launch/run.h"
#include "libcollector/collect/watch/reading_schedule.h"
#include "libcollector/collect/watch/roster.h"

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
