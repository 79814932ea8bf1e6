/* Each thread's state. Nothing runs at a thread's exit: a later thread finds its lane. Hook-safe.
 */
#pragma once

#include "experiments/format/chunk.h"
#include "libcollector/core/thread_names.h"
#include "libcollector/unwind/last_stack.h"

#include <heapledger/extension.h>

enum { LANE_MAX_KEYS = 32 };

struct lane {
    struct heapledger_lane open; /* what modules see */

    uint32_t code_epoch;
    uint64_t last_first_frame, last_id;
    struct last_stack last_stack;
    size_t walked_count; /* of `frames`, if the latest stack took a full walk */
    uint64_t *frames;    /* a slot for the first frame, then room for a walk */

    struct exp_chunk *chunk;
    uint32_t chunk_count;
    uint32_t number;
    uint32_t generation; /* of the process that `chunk` and `number` belong to */

    struct lane *next;   /* among the threads' first lanes */
    struct lane *nested; /* for calls made while this one is in use */
    void *owner;         /* the address of its thread's variable */
    uint32_t suspensions;
    struct thread_name name;
    void *keys[LANE_MAX_KEYS];
};

static inline struct lane *lane_of(struct heapledger_lane *open)
{
    return (struct lane *)open;
}

/* The calling thread's first lane; NULL when out of memory. */
struct lane *lane_home(void);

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
