#pragma once

#include "experiments/format/control.h"

int privileges_add_hook(void (*hook)(void));
void privileges_forget_hooks(void);

/* Before a call after which files may not be able to grow. */
void privileges_prepare_for_confinement(void);
/* Before a fork or exec. If the process has become another user, it waits for `collect` to let that
 * user make sub-experiments. */
void privileges_prepare_for_offspring(enum exp_need need);
