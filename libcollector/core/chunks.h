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
/* Puts private memory in their place. */
void chunks_disown_spares(void);
