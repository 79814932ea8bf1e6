/* The top log of a program that records nothing itself, so that the report can say why. */
#pragma once

#include "libcollector/collect/launch/run.h"

/* Does nothing if a process has claimed the top directory. `reason` follows the program's name. */
void stand_in_begin(const struct run *run, const char *reason);
void stand_in_end(void);
