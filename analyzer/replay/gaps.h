/* What a process's log says about whether the recording has all of its blocks. */
#pragma once

#include "analyzer/model/gaps.h"
#include "experiments/read/experiment.h"

bool process_has_event(const struct exp_process *process, const char *kind);
/* The range of sizes that was recorded, for the caller to free; NULL if all were. */
char *process_size_range(const struct exp_process *process);
bool process_was_paused(const struct exp_process *process);
/* It started with a copy of its parent's blocks. */
bool process_was_forked(const struct exp_process *process);

/* After a fork, a pause or a loss, and with a size range or sampling. */
bool expects_unknown_frees(const struct exp_process *process);
/* GAP_NONE if each block that the process allocated is known. */
enum gap gap_in_blocks(const struct exp_process *process);
/* The same, and each free too. */
enum gap gap_in_frees(const struct exp_process *process);
