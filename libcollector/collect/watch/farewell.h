/* What `collect` tells the user when the program has ended. */
#pragma once

#include "libcollector/collect/watch/aftercare.h"

void farewell_print(const struct run *run, const struct surveyor *surveyor,
                    const struct aftermath *aftermath);
