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

/* Of the heap segment and the anonymous mappings. */
static inline uint64_t exp_reading_private(const struct exp_reading_header *header)
{
    return header->resident[EXP_MEMORY_BREAK] + header->resident[EXP_MEMORY_ANONYMOUS];
}

/* The index of the first range that ends after the address, or their count. */
size_t exp_reading_range_from(const struct exp_memory_reading *reading, uint64_t address);
/* The index of the range that holds the address, or their count. */
size_t exp_reading_range_at(const struct exp_memory_reading *reading, uint64_t address);
/* How many of these addresses lie in the range. */
uint64_t exp_range_overlap(const struct exp_memory_range *range, uint64_t start, uint64_t size);
/* What is resident of so many of its bytes, if its pages are spread evenly. */
uint64_t exp_range_share(const struct exp_memory_range *range, uint64_t bytes);
