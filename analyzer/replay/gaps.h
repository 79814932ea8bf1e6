/* What a process's log says about whether the recording has all of its blocks. */
#pragma once

#include "analyzer/model/gaps.h"
#include "experiments/read/experiment.h"

bool process_has_event(const struct exp_process *process, const char *kind);
/* Its JVM has ended with a full collection. */
bool jvm_collected_at_exit(const struct exp_process *process);
/* The range of sizes that was recorded, for the caller to free; NULL if all were. */
char *process_size_range(const struct exp_process *process);
bool process_was_paused(const struct exp_process *process);
/* It started with a copy of its parent's blocks. */
bool process_was_forked(const struct exp_process *process);

/* By a size range, a pause or a loss. Unlike under sampling, no estimate stands in for them. */
bool process_lacks_calls(const struct exp_process *process);
/* After those, a fork or an attach, and under sampling. */
bool expects_unknown_frees(const struct exp_process *process);
/* The free of an unknown block can only be that of one from before the attach. */
bool tells_earlier_frees(const struct exp_process *process);
/* GAP_NONE if each block that the process allocated is known. */
enum gap gap_in_blocks(const struct exp_process *process);
/* The same, and each free too. */
enum gap gap_in_frees(const struct exp_process *process);
