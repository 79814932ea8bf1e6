/* What map.xml says of code that is generated, or has no unwind table. Hook-safe. The caller holds
 * the process lock. The calls of heapledger.h that name code are here too. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A line of a perf map, which was read at `time` since the start of the run. */
void code_events_perf_line(uintptr_t address, size_t size, const char *name, uint64_t time);

/* For each frame of a new stack. Returns whether its code has no unwind table. */
bool code_events_check_frame(uintptr_t frame);
