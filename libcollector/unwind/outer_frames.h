/* The outermost frames of a thread's last very deep stack. Hook-safe.
 *
 * A recursion that allocates at each of 50,000 levels must not be walked 50,000 times. So a walk
 * leaves milestones, and the next stops at one if the outermost frames cannot have changed: to
 * change them, the thread would have had to return from all frames between and call its way back to
 * the milestone, and too little time has passed for that. When more time has passed, the whole walk
 * costs no more than a few times that time.
 *
 * Only a longjmp, followed by one frame that spans most of the old stack, would be quicker. So the
 * frames' return addresses must also be in their places still. */
#pragma once

#include "experiments/base/likely.h"
#include "libcollector/unwind/stack_memory.h"

/* A stack of more than `depth` frames keeps this many of its outermost ones. */
static inline size_t outer_frames_share(size_t depth)
{
    return depth / 4;
}

struct outer_frames {
    struct outer_memory *memory;
    size_t share;
    size_t milestone_count;
    uint64_t ticks;  /* at the end of the last deep walk */
    bool has_failed; /* that walk, beyond them */

    /* Of the walk in progress. */
    uint64_t elapsed;
    size_t new_count, next_distance;
    uintptr_t next_sp;
};

size_t outer_frames_memory_size(size_t depth);
/* `memory` has outer_frames_memory_size bytes, which only a deep stack touches. */
void outer_frames_init(struct outer_frames *outer, void *memory, size_t depth);

void outer_frames_begin_walk(struct outer_frames *outer);

bool outer_frames_consider(struct outer_frames *outer, struct stack_memory *stack, uintptr_t sp,
                           uint64_t frame, size_t distance);

/* For each frame beyond the depth; `distance` counts from the innermost frame. True if the walk can
 * stop there, and outer_frames_recall has the rest. */
static inline bool outer_frames_are_known(struct outer_frames *outer, struct stack_memory *stack,
                                          uintptr_t sp, uint64_t frame, size_t distance)
{
    return unlikely(sp >= outer->next_sp || distance >= outer->next_distance) &&
           outer_frames_consider(outer, stack, sp, frame, distance);
}

/* A ring of `share` places, for the stack pointers of the frames that the walk has passed last. */
uintptr_t *outer_frames_ring(struct outer_frames *outer);

/* Each ends a deep walk. The first stores the outermost frames, and returns whether unwinding had
 * failed beyond them. The second takes them from a walk over all `count` frames; the innermost of
 * them is at the place `first` in the ring. */
bool outer_frames_recall(struct outer_frames *outer, size_t distance, uint64_t *frames);
void outer_frames_remember(struct outer_frames *outer, struct stack_memory *stack, size_t count,
                           const uint64_t *frames, size_t first, bool has_failed);
