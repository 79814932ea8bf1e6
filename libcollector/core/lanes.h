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

/* Waits a short while for the other threads to leave their hooks; false if one has not. */
bool lanes_await_others(void);
/* Puts private memory in the place of all chunks. The caller holds the process lock. */
void lanes_disown_chunks(void);
/* Leaves the chunks of the parent, or of an earlier attachment. No other hook may run. */
void lanes_detach(bool is_child);

void lane_suspend_thread(void);
void lane_resume_thread(void);

/* After a thread has got a name. Another that has no lane yet asks the kernel as it takes one. */
void lane_rename_thread(const char *name);
void lane_rename_other_thread(uint32_t id, const char *name);
/* Before the process ends: logs the names that were held back. */
void lanes_flush_names(void);

unsigned lane_create_key(size_t size, void (*init)(void *), void (*fini)(void *));
void *lane_key_value(unsigned key);
/* While no hook runs. */
void lanes_forget_keys(void);
