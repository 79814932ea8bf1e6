/* Gives threads their lanes. Nothing runs at a thread's exit: a later thread finds its lane.
 * Hook-safe. */
#pragma once

#include "libcollector/core/lane.h"

/* The calling thread's first lane; NULL when out of memory. */
struct lane *lane_home(void);

/* Where each thread keeps that lane's address, from its thread pointer. */
uintptr_t lane_home_offset(void);

/* A lane of this thread that is not in use, with its guard set; see heapledger_extension.enter. */
struct lane *lane_acquire(const struct hook_frame *hook, enum heapledger_nesting nesting);

/* Whether the calling thread is within a hook. */
bool lane_is_in_use(void);

/* In a forked child: leaves the parent's chunks. Nothing else may run. */
void lanes_detach(void);

void lane_suspend_thread(void);
void lane_resume_thread(void);

/* After a thread has got a name. Another that has no lane yet asks the kernel as it takes one. */
void lane_rename_thread(const char *name);
void lane_rename_other_thread(uint32_t id, const char *name);
/* Before the process ends: logs the names that were held back. */
void lanes_flush_names(void);

unsigned lane_create_key(size_t size, void (*init)(void *), void (*fini)(void *));
void *lane_key_value(unsigned key);
