/* A program's helpers often end a moment after it, and so after `collect` has returned. */
#pragma once

#include "experiments/base/memory.h"

/* Waits a few seconds at most, until nothing writes to these experiments any more. `baseline` may
 * be NULL. */
void last_processes_await(const struct string_list *paths, const char *baseline);
