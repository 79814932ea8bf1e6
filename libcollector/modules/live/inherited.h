/* A forked child's frees of blocks that it has inherited. Hook-safe; only growth takes a lock. */
#pragma once

#include "libcollector/modules/live/state.h"

/* For the release of an address at which the process has no block. Each address is kept once. */
SLOW_PATH void inherited_note_release(uint64_t address, uint64_t time);

/* In a forked child. */
void inherited_detach(void);
