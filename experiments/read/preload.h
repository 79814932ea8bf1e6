#pragma once

/* The libraries that `collect` put in LD_PRELOAD for the experiment in this directory, the core
 * last. For the caller to free; NULL if its `tree` does not say. */
char *exp_read_preload(const char *directory);
