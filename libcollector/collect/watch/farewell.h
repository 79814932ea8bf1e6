/* What `collect` tells the user when the program has ended. */
#pragma once

#include "libcollector/collect/watch/supervisor.h"

void farewell_print(const struct run *run, const struct tally *tally);
