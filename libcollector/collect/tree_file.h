/* `tree`, the file through which `collect` and the recorded processes share their state. */
#pragma once

#include "experiments/control.h"

/* Creates it and an empty roster in the open directory, and maps it. The mapping holds the write
 * lock until `collect` ends. NULL with errno set on failure. */
struct exp_tree *tree_file_create(int directory, const char *parameters, const char *preload);

/* Starts the run's time. Until then the file is not valid. */
void tree_file_start(struct exp_tree *tree, struct exp_clock clock, uint64_t size_limit);

/* The LD_PRELOAD entries of another run, for the caller to free; NULL if they cannot be read. */
char *tree_file_read_preload(const char *experiment);
