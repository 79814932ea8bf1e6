/* A busy thread's recent stacks, beyond the last one. Hook-safe.
 *
 * Programs repeat themselves, so the stack that came after the previous one last time, at the same
 * depth, is a good guess. Like the last stack, a guess is taken only if every word that its walk
 * rested on is as it was. A thread that is guessed badly does without for a while. */
#pragma once

#include "libcollector/unwind/last_stack.h"

enum { RECENT_STACK_COUNT = 256, RECENT_GUESS_BITS = 12, RECENT_CHECK_COUNT = 56 };
/* Checks are made in groups, to save branches. */
enum { RECENT_GROUP = 4 };

struct recent_stack {
    _Alignas(64) uintptr_t sp;
    uint64_t era, first, id;
    uintptr_t bp;
    bool needs_bp;
    uint16_t frame_count, check_count;
    /* A word's value, and in the low 16 bits its distance from the hook's return address. The
     * return addresses come first, from the innermost on. */
    uint64_t checks[RECENT_CHECK_COUNT];
};

struct recent_memory {
    struct recent_stack stacks[RECENT_STACK_COUNT];
    uint8_t guesses[1 << RECENT_GUESS_BITS];
};

/* Start with all zero. */
struct recent_stacks {
    int32_t credit; /* they are in use while it is above 0 */
    uint32_t walks; /* since they were last in use */
    uint32_t pause; /* walks until the next try */
    uint64_t previous_id;
    struct recent_memory *memory;
};

static inline bool recent_stacks_are_in_use(const struct recent_stacks *recent)
{
    return recent->credit > 0;
}

/* Counts a walk that was made without them. True when it is time for recent_stacks_try. */
static inline bool recent_stacks_are_due(struct recent_stacks *recent, uint32_t first_pause)
{
    return unlikely(++recent->walks == first_pause + recent->pause);
}

/* Puts them in use, if `memory` has been set to zeroed memory. */
void recent_stacks_try(struct recent_stacks *recent);

static inline uint8_t *recent_stacks_guess(const struct recent_stacks *recent,
                                           const struct hook_frame *hook)
{
    uint64_t context = ((uintptr_t)hook + (recent->previous_id << 20)) ^ hook->return_address;
    return &recent->memory
                ->guesses[context * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_GUESS_BITS)];
}

static inline bool recent_stack_is_intact(const struct recent_stack *stack)
{
    const uintptr_t *words = (const uintptr_t *)stack->sp - 1;
    const uint64_t *check = stack->checks, *end = check + stack->check_count;
    do {
        uint64_t differences = 0;
#pragma GCC unroll 4
        for (int i = 0; i < RECENT_GROUP; i++)
            differences |= words[(uint16_t)check[i]] ^ check[i] >> 16;
        if (unlikely(differences))
            return false;
    } while ((check += RECENT_GROUP) < end);
    return true;
}

/* The guessed stack, if it is that of the hook's caller under the frame `first`. `era` must change
 * whenever the ids, the code or the thread do. */
static inline const struct recent_stack *recent_stacks_find(struct recent_stacks *recent,
                                                            uint8_t guess, uint64_t era,
                                                            const struct hook_frame *hook,
                                                            uint64_t first)
{
    const int32_t most_credit = 16384;
    const struct recent_stack *stack = &recent->memory->stacks[guess];
    if (unlikely(stack->sp != hook_caller_sp(hook) || stack->era != era || stack->first != first ||
                 (stack->needs_bp && stack->bp != hook->caller_bp) ||
                 !recent_stack_is_intact(stack)))
        return NULL;
    /* The last stack would have done as well for a repeat. */
    recent->credit += (stack->id != recent->previous_id) & (recent->credit < most_credit);
    recent->previous_id = stack->id;
    return stack;
}

/* After a wrong guess. `last` is the right stack, or NULL if that took a full walk. */
void recent_stacks_learn(struct recent_stacks *recent, uint8_t *guess, uint64_t era,
                         const struct last_stack *last, uint64_t first, uint64_t id);

/* As a full walk would give them; returns their count. */
size_t recent_stack_frames(const struct recent_stack *stack, uint64_t *frames);
