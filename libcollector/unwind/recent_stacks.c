#include "libcollector/unwind/recent_stacks.h"

/* A wrong guess costs about what a right one saves: one unit of credit. */
enum { FIRST_CREDIT = 1024, LONGEST_PAUSE = 1 << 17 };

void recent_stacks_try(struct recent_stacks *recent)
{
    recent->credit = recent->memory ? FIRST_CREDIT : 0;
    recent->walks = 0;
    recent->pause =
        recent->pause < LONGEST_PAUSE ? 2 * recent->pause + FIRST_CREDIT : recent->pause;
}

static bool add_check(struct recent_stack *stack, uintptr_t sp, const uintptr_t *slot,
                      uintptr_t value)
{
    uintptr_t distance = (uintptr_t)slot + sizeof *slot - sp;
    stack->checks[stack->check_count++] = value << 16 | distance / sizeof *slot;
    return distance / sizeof *slot <= UINT16_MAX && distance % sizeof *slot == 0 &&
           value >> 48 == 0;
}

static void copy(struct recent_stack *stack, uint64_t era, const struct last_stack *last,
                 uint64_t first, uint64_t id)
{
    const struct known_frame *innermost = last->innermost;
    size_t frame_count = (size_t)(innermost - last->root), other_count = innermost->bp_state / 2;
    if (last->cut || frame_count + other_count > RECENT_CHECK_COUNT)
        return;
    uintptr_t sp = (uintptr_t)innermost->sp;
    /* Invalid until it is whole, since a longjmp may leave it at any point. */
    stack->sp = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    stack->era = era;
    stack->first = first;
    stack->id = id;
    stack->needs_bp = innermost->bp_state & NEEDS_BP;
    stack->bp = stack->needs_bp ? last->bps[frame_count] : 0;
    stack->frame_count = (uint16_t)frame_count;
    stack->check_count = 0;
    bool fits = true;
    for (const struct known_frame *frame = innermost; frame > last->root; frame--)
        fits &= add_check(stack, sp, frame->sp - 1, frame->pc);
    for (size_t i = 0; i < other_count; i++)
        fits &= add_check(stack, sp, last->checks[i].slot, last->checks[i].value);
    while (stack->check_count % RECENT_GROUP)
        stack->checks[stack->check_count++] = stack->checks[0];
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    stack->sp = fits ? sp : 0;
}

void recent_stacks_learn(struct recent_stacks *recent, uint8_t *guess, uint64_t era,
                         const struct last_stack *last, uint64_t first, uint64_t id)
{
    recent->credit--;
    recent->previous_id = id;
    if (!last)
        return;
    uint8_t place = (uint8_t)id;
    struct recent_stack *stack = &recent->memory->stacks[place];
    /* It may be there, and only the guess was wrong. */
    if (place == *guess || stack->id != id || stack->era != era)
        copy(stack, era, last, first, id);
    *guess = place;
}

size_t recent_stack_frames(const struct recent_stack *stack, uint64_t *frames)
{
    for (size_t i = 0; i < stack->frame_count; i++)
        frames[i] = (stack->checks[i] >> 16) - 1;
    return stack->frame_count;
}
