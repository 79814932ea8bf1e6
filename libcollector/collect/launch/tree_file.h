/* `tree`, the file through which `collect` and the recorded processes share their state. */
#pragma once

#include "experiments/format/control.h"
#include "libcollector/collect/launch/volume.h"
#include "libcollector/collect/options/options.h"

/* Creates it and an empty roster, maps it, and holds its write lock until `collect` ends. NULL
 * with errno set on failure. */
struct exp_tree *tree_file_create(const struct volume *volume, const char *parameters,
                                  const char *preload);

/* Starts the run's time. Until then the file is not valid. */
void tree_file_start(struct exp_tree *tree, struct exp_clock clock, const struct options *options);
/* Before and after the fork of a successor, which has the lock through its descriptor. */
void tree_file_share_with_children(struct exp_tree *tree);
void tree_file_take_over(struct exp_tree *tree);
/* Says that `collect` will change no file any more. */
void tree_file_end(struct exp_tree *tree);
/* From the first thread: has the kernel mark it if we die; see exp_is_abandoned. */
void tree_file_tell_of_death(struct exp_tree *tree);
