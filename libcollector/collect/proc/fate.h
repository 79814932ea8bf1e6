/* How a process ends that is not our child. One that exits says so itself. */
#pragma once

#include "experiments/format/control.h"

/* While it runs: a descriptor that remembers its end, for the caller to close; or -1. */
int fate_watch(const struct exp_author *author);
/* Whether the process goes on, if only as another program. */
bool fate_is_open(const struct exp_author *author);
/* Once it is gone: the signal, or 0 if there was none or it is not known. */
int fate_signal(const struct exp_author *author, int watch);
