/* `collect -P`, from the first look at the process to the last word. */
#pragma once

#include "libcollector/collect/launch/calibration.h"
#include "libcollector/collect/launch/run.h"
#include "libcollector/collect/patch/survey.h"

/* With the options parsed. Returns the exit status. */
int attach_run(struct run *run, struct surveyor *surveyor, struct clock_pair first_clocks);
