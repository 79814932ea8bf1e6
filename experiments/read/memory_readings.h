/* An experiment's readings of resident memory, one at a time and in time order. */
#pragma once

#include "experiments/format/memory_reading.h"
#include "experiments/read/experiment.h"

struct exp_memory_reading {
    struct exp_process *process;
    struct exp_reading_header header;
    struct exp_memory_range ranges[EXP_MEMORY_MAX_RANGES]; /* header.range_count of them */
};

struct exp_memory_readings;

/* An experiment without the file has no readings. */
struct exp_memory_readings *exp_memory_readings_open(struct experiment *experiment);
void exp_memory_readings_close(struct exp_memory_readings *readings);

/* Valid until the next call. NULL after the last, or at damage, which is noted. On a running
 * experiment a later call may find more. */
const struct exp_memory_reading *exp_memory_readings_next(struct exp_memory_readings *readings);
