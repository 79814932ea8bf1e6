/* Reads a process's resident memory from /proc. */
#pragma once

#include "experiments/format/memory_reading.h"
#include "libcollector/collect/proc/listing.h"

struct smaps_reading {
    struct exp_reading_header header; /* the sizes and `range_count` are filled in */
    struct exp_memory_range ranges[2 * EXP_MEMORY_MAX_RANGES];
};

/* False if the process cannot be read, has ended or called exec, or changed too much meanwhile. */
bool smaps_read(const struct smaps_subject *subject, struct smaps_reading *reading);

/* The same for a text in the form of smaps, less the high-water mark. */
bool smaps_parse(FILE *listing, const struct smaps_subject *subject, struct smaps_reading *reading);

/* The resident size alone, at almost no cost to the process; 0 if unknown. */
uint64_t smaps_glance(uint32_t pid);
