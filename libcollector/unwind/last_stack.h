/* A thread's last stack, which lets the next walk stop where nothing has changed. Hook-safe.
 *
 * A walk from a frame outward depends only on that frame's registers and on the stack words that it
 * reads: the return addresses, and whatever leads to a bp that a caller needs. A frame whose
 * registers come up again, and for which those words are as they were, has the same callers. */
#pragma once

#include "experiments/base/likely.h"
#include "libcollector/arch/arch.h"
#include "libcollector/unwind/rules.h"
#include "libcollector/unwind/stack_key.h"
#include "libcollector/unwind/stack_memory.h"

#include ARCH_HEADER(registers.h)

#include <stddef.h>

/* `pc` is the word below `sp`. */
struct known_frame {
    const uintptr_t *sp;
    uintptr_t pc;
    struct stack_key key; /* of the stack from here outward */
    uint32_t bp_state; /* NEEDS_BP, plus twice the count of the checks that its callers rest on */
};

/* The frame or a caller finds its CFA through this frame's bp. */
enum { NEEDS_BP = 1 };

struct walked_frame {
    const uintptr_t *sp;
    uintptr_t pc;
    uintptr_t rule;
    uintptr_t bp; /* worked out only if some frame needs it */
};

/* A word other than a return address that `first_user` and the frames inside it rest on. */
struct bp_check {
    const uintptr_t *slot;
    uintptr_t value;
    struct known_frame *first_user;
};

struct last_stack {
    struct known_frame *root; /* no frame; the outermost one follows it */
    struct known_frame *innermost;
    struct bp_check *checks;
    uintptr_t *bps; /* by a frame's distance from the root, where it has NEEDS_BP */
    struct walked_frame *walked;
    size_t depth;
    bool cut; /* the outermost frame has neither an unwind table nor a frame pointer */
    struct stack_bounds bounds;
};

size_t last_stack_memory_size(size_t depth);
/* For the calling thread. `memory` has last_stack_memory_size bytes. */
void last_stack_init(struct last_stack *stack, void *memory, size_t depth);
void last_stack_forget(struct last_stack *stack, struct stack_key root);

static inline bool known_frame_is_intact(const struct known_frame *frame)
{
    return likely(frame->sp[-1] == frame->pc);
}

/* The innermost frame up to which nothing has changed, by loads that do not wait for each other.
 * Frames that have since returned may be among them; a walk never meets those. */
static inline struct known_frame *last_stack_unchanged(const struct last_stack *stack)
{
    struct known_frame *frame = stack->root;
    /* A frame that is never intact ends the list. */
#pragma GCC unroll 8
    while (known_frame_is_intact(frame + 1))
        frame++;
    const struct bp_check *check = stack->checks;
    for (size_t left = frame->bp_state / 2; left > 0; left--, check++)
        if (*check->slot != check->value)
            return check->first_user - 1;
    return frame;
}

static inline bool last_stack_bp_fits(const struct last_stack *stack,
                                      const struct known_frame *frame, uintptr_t bp)
{
    return !(frame->bp_state & NEEDS_BP) || stack->bps[frame - stack->root] == bp;
}

/* Whether it is the stack of the hook's caller still. */
static inline bool last_stack_is_same(const struct last_stack *stack,
                                      const struct known_frame *unchanged,
                                      const struct hook_frame *hook)
{
    return unchanged == stack->innermost && (uintptr_t)unchanged->sp == hook_caller_sp(hook) &&
           last_stack_bp_fits(stack, unchanged, hook->caller_bp);
}

/* Makes it the stack of the hook's caller. False for one that is too deep, lies elsewhere or has
 * odd frames: that takes a full walk. */
bool last_stack_update(struct last_stack *stack, struct known_frame *unchanged,
                       const struct hook_frame *hook);

/* As a full walk would give them; returns their count. */
size_t last_stack_frames(const struct last_stack *stack, uint64_t *frames);
