/* A thread's state: its chunk, its last stack, its name and the modules' keys. */
#pragma once

#include "experiments/format/chunk.h"
#include "libcollector/core/thread_names.h"
#include "libcollector/include/chain_index.h"
#include "libcollector/unwind/outer_frames.h"
#include "libcollector/unwind/recent_stacks.h"

#include <heapledger/extension.h>

enum { LANE_MAX_KEYS = 32 };

struct lane {
    struct heapledger_lane open; /* what modules see */

    uint32_t code_epoch;
    uint64_t last_first_frame, last_id;
    struct last_stack last_stack;
    struct outer_frames outer_frames;
    size_t walked_count; /* of `frames`, if the latest stack took a full walk */
    uint64_t *frames;    /* a slot for the first frame, then room for a walk */

    struct recent_stacks recent_stacks;
    uint32_t era;                       /* rises when they are to be forgotten */
    const struct recent_stack *guessed; /* the latest stack, if it was one of them */

    struct exp_chunk *chunk;
    struct shared_mapping *shared; /* that shows `chunk`, unless that has a window of its own */
    uint32_t chunk_count;
    uint32_t number;
    uint32_t generation; /* of the process that `chunk` and `number` belong to */

    uint32_t attachment_count; /* of the process, when the lane was last reset */

    struct lane *next;           /* among the threads' first lanes */
    struct lane *nested;         /* for calls made while this one is in use */
    struct chain_link owner;     /* the key is the address of its thread's variable */
    struct chain_link thread_id; /* the key is `name.thread` */
    uint32_t suspensions;
    struct thread_name name;
    void *keys[LANE_MAX_KEYS];
};

static inline struct lane *lane_of(struct heapledger_lane *open)
{
    return (struct lane *)open;
}
