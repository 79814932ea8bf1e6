/* Walks every frame of the calling thread, on any stack and through signal frames. Hook-safe. */
#pragma once

#include "libcollector/arch/arch.h"
#include "libcollector/unwind/outer_frames.h"
#include "libcollector/unwind/stack_memory.h"

#include ARCH_HEADER(registers.h)

#include <stddef.h>
#include <sys/ucontext.h>

/* Room for `depth` frames, a mark for the left-out ones and one for a failed walk. */
static inline size_t walk_capacity(size_t depth)
{
    return depth + 2;
}

/* Both store frames as doc/format.md describes them, and return their count. The first starts at
 * the hook's caller. Without `outer` it uses nothing from earlier walks, not even cached rules. */
size_t walk_from_hook(const struct hook_frame *hook, struct stack_bounds *bounds,
                      struct outer_frames *outer, uint64_t *frames, size_t depth);
size_t walk_from_context(const ucontext_t *context, struct stack_bounds *bounds, uint64_t *frames,
                         size_t depth);

/* Starts at the frame that holds the stack address `inside`, less `skip` further frames. */
size_t walk_from_address(const void *inside, size_t skip, struct stack_bounds *bounds,
                         uint64_t *frames, size_t depth);

/* The registers of the code that has called into this library, through at most `libc_frames` of
 * libc's. If the walk fails, they are those of the last frame that it reached. */
void walk_to_program(struct registers *registers, size_t libc_frames);

enum walk_relation {
    WALK_CALLED_BY,   /* the earlier hook is among the callers */
    WALK_INTERRUPTED, /* a signal frame lies between, or the earlier hook may be on another stack */
    WALK_UNRELATED,   /* the earlier hook was left by longjmp or an exception */
};

/* The object that the hooks lie in. */
extern struct code_range {
    uintptr_t start, end;
} hook_code;

/* Set once entries are patched. For an interruption in a patch's cell, it gives the place in the
 * function whose unwind rules hold there. */
extern void (*walk_leave_cell)(uintptr_t *pc, uintptr_t *sp);

/* How a hook relates to an earlier one of this thread that never said it was done. */
enum walk_relation walk_relate(const struct hook_frame *hook, const struct hook_frame *earlier,
                               struct stack_bounds *bounds);
