/* The dumps that `--dump` and `--dump-fd` ask for. A failure becomes a warning in the log. */
#pragma once

#include "libcollector/modules/live/location.h"

void dump_init(void);
/* In a forked child. */
void dump_detach(void);

/* Safe in a signal handler if `naming` is. */
void dump_now(enum naming naming);
