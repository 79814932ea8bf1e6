/* Reading a mapped file that someone else may cut short meanwhile. */
#pragma once

#include <stdbool.h>

/* Returns false if `work` was abandoned at a page that is gone. What it held is not released. */
bool fault_guard_run(void (*work)(void *context), void *context);

/* From now on another user can shorten the experiment's files. A page that is gone then reads as
 * zeros, in this thread and in each that calls fault_guard_update. */
void fault_guard_distrust_files(void);
void fault_guard_update(void);
