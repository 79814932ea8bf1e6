/* Packing and unpacking a finished experiment in place. At every moment it is whole. */
#pragma once

#include "experiments/base/error.h"

#include <stdint.h>

enum repack_direction { REPACK_PACK, REPACK_UNPACK };

/* The disk space that the packets took and take. */
struct repack_sizes {
    uint64_t before, after;
};

/* Refuses an experiment that is still being recorded. An MPI job's ranks are all done. */
bool repack_experiment(const char *path, enum repack_direction direction,
                       struct repack_sizes *sizes, struct exp_error *error);
