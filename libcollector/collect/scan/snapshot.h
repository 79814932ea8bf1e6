/* Answers a process that has asked for a pointer snapshot. */
#pragma once

#include "experiments/edit/process_files.h"
#include "libcollector/collect/launch/run.h"

bool snapshot_is_wanted(struct exp_control *control);

/* Adds the snapshot, or the reason why there is none, to the process's `pointers` at `*end`.
 * `number_in_proc` may be 0, and `lineage` is the process's. */
void snapshot_take(const struct run *run, const struct process_files *files,
                   uint32_t number_in_proc, const char *lineage, uint64_t *end);
