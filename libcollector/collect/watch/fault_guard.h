/* Reading a mapped file that someone else may cut short meanwhile. */
#pragma once

#include <stdbool.h>

/* Returns false if `work` was abandoned at a page that is gone. What it held is not released. */
bool fault_guard_run(void (*work)(void *context), void *context);
