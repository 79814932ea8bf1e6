/* A thread's last stack, which lets the next walk stop where nothing has changed. Hook-safe.
 *
 * A walk from a frame outward depends only on that frame's registers and on the stack words that it
 * reads. So each word read is kept as a check. A frame whose registers come up again, and whose
 * checks still hold, has the callers that it had before. */
#pragma once

#include "libcollector/unwind/rules.h"
#include "libcollector/unwind/stack_key.h"
#include "libcollector/unwind/stack_memory.h"
#include "libcollector/unwind/x86_64.h"

#include <stddef.h>

struct walked_frame {
    uintptr_t pc, sp, bp;
    unwind_rule rule;
};

struct known_frame {
    uintptr_t pc, sp, bp;
    struct stack_key key; /* of the stack from here outward */
    uint32_t check_count; /* the checks that its callers rest on */
    bool needs_bp;        /* it or a caller finds its frame through this rbp */
};

struct slot_check {
    const uintptr_t *slot;
    uintptr_t value;
};

struct last_stack {
    struct known_frame *frames; /* outermost first, after a root that is no frame */
    struct slot_check *checks;
    uint16_t *frame_before_check; /* the innermost frame that holds if a check is first to fail */
    struct walked_frame *walked;
    uint32_t count; /* frames, and so the index of the innermost */
    uint32_t depth;
    bool cut; /* the outermost frame has no unwind table */
    struct stack_bounds bounds;
};

size_t last_stack_memory_size(size_t depth);
/* For the calling thread. `memory` has last_stack_memory_size bytes. */
void last_stack_init(struct last_stack *stack, void *memory, size_t depth);
void last_stack_forget(struct last_stack *stack, struct stack_key root);

enum last_stack_result {
    LAST_STACK_SAME,
    LAST_STACK_CHANGED,
    LAST_STACK_UNFIT, /* too deep, on another stack or with odd frames: it takes a full walk */
};

/* Makes it the stack of the hook's caller. */
enum last_stack_result last_stack_update(struct last_stack *stack, const struct hook_frame *hook);

static inline struct stack_key last_stack_key(const struct last_stack *stack)
{
    return stack->frames[stack->count].key;
}

/* As a full walk would give them; returns their count. */
size_t last_stack_frames(const struct last_stack *stack, uint64_t *frames);
