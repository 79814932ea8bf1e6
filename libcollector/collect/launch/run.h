/* What the parts of `collect` know of the run. Constant once the program has started. */
#pragma once

#include "experiments/format/control.h"
#include "libcollector/collect/launch/destination.h"
#include "libcollector/collect/launch/volume.h"

#include <sys/types.h>

struct run {
    struct options options;
    struct destination destination;
    struct volume volume;
    struct exp_tree *tree;
    char *parameters;
    pid_t child;
};

static inline uint64_t run_now(const struct run *run)
{
    return exp_clock_now(&run->tree->clock);
}
