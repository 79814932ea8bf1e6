/* Mappings of `heaptrace` that each show the chunks of many lanes, so that thousands of threads do
 * not use up the mappings that the kernel allows a process. Hook-safe. The caller holds the process
 * lock, or is the only thread. */
#pragma once

#include <stddef.h>

struct shared_mapping;

/* Makes the caller a user of one that shows the next `size` bytes of the file, at `*place`. A new
 * one has `wanted` bytes if it can. Returns an errno value. */
int shared_mapping_join(struct shared_mapping **mapping, void **place, size_t size, size_t wanted);
/* Gives up the pages of a place. The last user unmaps it all. */
void shared_mapping_leave(struct shared_mapping *mapping, void *place, size_t size);

/* In a forked child whose hook still writes to it: leaves private memory there for good. */
void shared_mapping_leave_to_hook(struct shared_mapping *mapping);
/* Puts private memory in the place of all. */
void shared_mappings_disown(void);
/* Unmaps all, whoever uses them. */
void shared_mappings_detach(void);
