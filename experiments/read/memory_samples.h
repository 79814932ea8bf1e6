/* An experiment's samples of resident memory, one at a time and in time order. */
#pragma once

#include "experiments/format/memory_sample.h"
#include "experiments/read/experiment.h"

struct exp_memory_reading {
    struct exp_process *process;
    struct exp_memory_sample sample;
    struct exp_memory_range ranges[EXP_MEMORY_MAX_RANGES]; /* sample.range_count of them */
};

struct exp_memory_samples;

/* An experiment without the file has no samples. */
struct exp_memory_samples *exp_memory_samples_open(struct experiment *experiment);
void exp_memory_samples_close(struct exp_memory_samples *samples);

/* Valid until the next call. NULL after the last, or at damage, which is noted. On a live
 * experiment a later call may find more. */
const struct exp_memory_reading *exp_memory_samples_next(struct exp_memory_samples *samples);
