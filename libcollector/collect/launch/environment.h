/* The variables through which the program finds the collector and the experiment. */
#pragma once

/* Removes what a `collect` around this one has added to our environment. */
void environment_leave_outer_run(void);

/* `preload` is our part of LD_PRELOAD; the user's entries follow it. */
void environment_enter_run(const char *experiment, const char *anchor, const char *preload);
