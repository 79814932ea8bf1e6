/* How a process ends that is not our child. Most say so themselves, but not one that is killed, or
 * that exits inside libc, as in `daemon`. */
#pragma once

#include "experiments/format/control.h"

/* While it runs: a descriptor that remembers its end, for the caller to close; or -1. */
int fate_watch(const struct exp_author *author);
/* Whether the process goes on, if only as another program. */
bool fate_is_open(const struct exp_author *author);
/* Once it is gone: its wait status, or -1 if that is not known. */
int fate_status(const struct exp_author *author, int watch);
