/* Supplies lanes with chunks, as experiments/format/chunk.h describes. Hook-safe. */
#pragma once

#include "libcollector/core/lane.h"

/* Seals the lane's chunk and opens another. False if the lane has no room now. */
bool chunks_refill(struct lane *lane);

/* Puts the cursor after the last published packet. The caller holds the process lock. */
void chunks_recover(struct lane *lane);

/* In a forked child. If a hook is still using the chunk, it gets private memory in its place. */
void chunks_leave_to_parent(struct lane *lane, bool in_use);
void chunks_detach(void);

/* These put private memory in the place of a lane's own window, and of all other mappings. */
void chunks_disown_window(const struct lane *lane);
void chunks_disown_shared(void);
