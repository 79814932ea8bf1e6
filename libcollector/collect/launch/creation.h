/* Makes the experiment, with all that a process needs in order to record into it. */
#pragma once

#include "libcollector/collect/launch/run.h"

/* `preload` is our part of LD_PRELOAD. It fills in the run, or fails. */
void creation_make_experiment(struct run *run, char *preload);
/* Removes it again, and fails with errno's text. */
_Noreturn void creation_abandon(const struct run *run, const char *what, const char *name);
