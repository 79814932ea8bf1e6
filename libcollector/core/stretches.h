/* A stretch is one mapping of `heaptrace` that shows the chunks of many lanes, so that thousands of
 * threads do not use up the mappings that the kernel allows a process. Hook-safe. The caller holds
 * the process lock, or is the only thread. */
#pragma once

#include <stddef.h>

struct stretch;

/* Makes the caller a user of a stretch that shows the next `size` bytes of the file, at `*place`.
 * A new stretch has `wanted` bytes if it can. Returns an errno value. */
int stretch_join(struct stretch **stretch, void **place, size_t size, size_t wanted);
/* Gives up the pages of a place. The last user unmaps the stretch. */
void stretch_leave(struct stretch *stretch, void *place, size_t size);

/* In a forked child whose hook still writes to it: leaves private memory there for good. */
void stretch_leave_to_hook(struct stretch *stretch);
/* Puts private memory in the place of all. */
void stretches_disown(void);
/* Unmaps all, whoever uses them. */
void stretches_detach(void);
