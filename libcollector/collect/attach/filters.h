/* What the target's seccomp filters might do about the calls that attaching and recording make. */
#pragma once

#include "experiments/write/syscall.h"
#include "libcollector/collect/attach/crew.h"

/* Notes the calls that might be punished, and fails as target_open does if one of them is needed.
 * Reading a filter stops its thread for a moment. */
bool filters_check(struct crew *crew, bool has_doors, bool punished[EXP_SYSCALL_COUNT],
                   struct exp_error *error);
