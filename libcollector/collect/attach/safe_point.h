/* Finds a thread that can load a library: one that holds no lock of the loader or of malloc. */
#pragma once

#include "libcollector/collect/attach/crew.h"
#include "libcollector/collect/attach/image.h"

/* Holds all threads, with such a one as the crew's first. Failures are as for target_open. */
bool safe_point_reach(struct crew *crew, const struct image *image, struct exp_error *error);
