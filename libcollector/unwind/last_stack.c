#include "libcollector/unwind/last_stack.h"

#include "experiments/packet.h"

#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* A frame's step reads its return address, a saved rbp and a saved CFA at most. Checks are tested
 * in groups, and a group of checks that fail ends the list. */
enum { CHECKS_PER_FRAME = 3, CHECK_GROUP = 4 };

static size_t check_capacity(size_t depth)
{
    return depth * CHECKS_PER_FRAME + CHECK_GROUP;
}

size_t last_stack_memory_size(size_t depth)
{
    return (depth + 1) * sizeof(struct known_frame) + depth * sizeof(struct walked_frame) +
           check_capacity(depth) * (sizeof(struct slot_check) + sizeof(uint16_t));
}

void last_stack_init(struct last_stack *stack, void *memory, size_t depth)
{
    stack->frames = memory;
    stack->walked = (struct walked_frame *)(stack->frames + depth + 1);
    stack->checks = (struct slot_check *)(stack->walked + depth);
    stack->frame_before_check = (uint16_t *)(stack->checks + check_capacity(depth));
    stack->depth = (uint32_t)depth;
    stack_bounds_init(&stack->bounds);
}

static void end_checks(struct last_stack *stack, size_t check_count, size_t frame_count)
{
    static const uintptr_t zero;
    for (size_t i = 0; i < CHECK_GROUP; i++)
        stack->checks[check_count + i] = (struct slot_check){&zero, 1};
    stack->frame_before_check[check_count] = (uint16_t)frame_count;
    stack->count = (uint32_t)frame_count;
}

void last_stack_forget(struct last_stack *stack, struct stack_key root)
{
    stack->frames[0] = (struct known_frame){.sp = UINTPTR_MAX, .key = root};
    end_checks(stack, 0, 0);
}

static inline uintptr_t difference(const struct slot_check *check)
{
    return *check->slot ^ check->value;
}

/* Slots that the stack has since shrunk past may be stale; a walk never meets their frames. */
static inline const struct known_frame *innermost_unchanged(const struct last_stack *stack)
{
    const struct slot_check *check = stack->checks;
    while (!(difference(check) | difference(check + 1) | difference(check + 2) |
             difference(check + 3)))
        check += CHECK_GROUP;
    unsigned failures = (difference(check) != 0) | (difference(check + 1) != 0) << 1 |
                        (difference(check + 2) != 0) << 2 | 1 << 3;
    return &stack->frames[stack->frame_before_check[check - stack->checks + __builtin_ctz(failures)]];
}

static inline bool is_same_frame(const struct known_frame *known, uintptr_t pc, uintptr_t sp,
                                 uintptr_t bp)
{
    return known->sp == sp && known->pc == pc && (!known->needs_bp || known->bp == bp);
}

struct appender {
    struct slot_check *checks;
    uint16_t *frame_before_check;
    size_t check_count;
    size_t caller;
};

static inline void add_check(struct appender *list, uintptr_t address, uintptr_t value)
{
    list->frame_before_check[list->check_count] = (uint16_t)list->caller;
    list->checks[list->check_count++] = (struct slot_check){(const uintptr_t *)address, value};
}

/* Returns whether the frame needs its rbp. */
static inline bool add_bp_checks(struct appender *list, const struct walked_frame *frame,
                                 const struct known_frame *caller)
{
    if (rule_kind(frame->rule) == RULE_REALIGNED) {
        add_check(list, frame->bp - rule_distance(frame->rule), caller->sp);
        if (caller->needs_bp)
            add_check(list, frame->bp, caller->bp);
        return true;
    }
    uintptr_t saved_bp = rule_saved_bp_distance(frame->rule);
    if (saved_bp && caller->needs_bp)
        add_check(list, caller->sp - saved_bp, caller->bp);
    return rule_kind(frame->rule) == RULE_FROM_BP || !saved_bp;
}

/* Puts the walked frames before `end` on top of `caller`. */
static inline void append(struct last_stack *stack, struct known_frame *caller,
                          const struct walked_frame *end)
{
    struct appender list = {stack->checks, stack->frame_before_check, caller->check_count,
                            (size_t)(caller - stack->frames)};
    struct stack_key key = caller->key;
    bool needs_bp = caller->needs_bp;
    const struct walked_frame *first = stack->walked;
    for (const struct walked_frame *frame = end; frame-- > first; caller++, list.caller++) {
        add_check(&list, caller->sp - sizeof(uintptr_t), caller->pc);
        if (needs_bp || rule_kind(frame->rule) != RULE_FROM_SP)
            needs_bp = add_bp_checks(&list, frame, caller);
        key = stack_key_extend(key, frame->pc - 1);
        caller[1] = (struct known_frame){frame->pc, frame->sp,
                                         frame->bp, key,
                                         (uint32_t)list.check_count, needs_bp};
    }
    end_checks(stack, list.check_count, list.caller);
}

static __attribute__((noinline)) enum last_stack_result
start_from_outermost(struct last_stack *stack, const struct walked_frame *outermost)
{
    if (outermost->rule == RULE_COMPLEX || outermost->pc == 0 ||
        outermost->pc >= EXP_NAMED_FRAME_BASE)
        return LAST_STACK_UNFIT;
    stack->cut = outermost->rule == RULE_MISSING && !stack_is_process_entry(outermost->sp);
    struct stack_key key = stack->frames[0].key;
    if (stack->cut)
        key = stack_key_extend(key, EXP_FRAME_UNWIND_FAILED);
    stack->frames[1] = (struct known_frame){.pc = outermost->pc,
                                            .sp = outermost->sp,
                                            .key = stack_key_extend(key, outermost->pc - 1)};
    append(stack, &stack->frames[1], outermost);
    return LAST_STACK_CHANGED;
}

static inline bool is_slot(uintptr_t address, uintptr_t low, uintptr_t high)
{
    return address >= low && address < high && address % sizeof address == 0;
}

/* Returns the CFA, or 0 if rbp does not point into the stack. */
static inline uintptr_t step_from_bp(unwind_rule rule, uintptr_t sp, uintptr_t *bp, uintptr_t high)
{
    if (!is_slot(*bp, sp, high))
        return 0;
    if (rule_kind(rule) == RULE_FROM_BP) {
        uintptr_t cfa = *bp + rule_distance(rule);
        return cfa - rule_saved_bp_distance(rule) >= sp && cfa > sp ? cfa : 0;
    }
    uintptr_t cfa_slot = *bp - rule_distance(rule);
    if (!is_slot(cfa_slot, sp, high))
        return 0;
    uintptr_t cfa = *(const uintptr_t *)cfa_slot;
    *bp = *(const uintptr_t *)*bp;
    return is_slot(cfa - sizeof cfa, sp, high) ? cfa : 0;
}

static __attribute__((noinline)) enum last_stack_result
walk_changed(struct last_stack *stack, const struct hook_frame *hook, struct known_frame *known)
{
    uintptr_t pc = hook->return_address, sp = (uintptr_t)(hook + 1), bp = hook->caller_bp;
    if (unlikely(sp < stack->bounds.low || sp > stack->bounds.high) &&
        !stack_bounds_hold(&stack->bounds, sp))
        return LAST_STACK_UNFIT;
    uintptr_t high = stack->bounds.high;
    struct walked_frame *frame = stack->walked, *limit = frame + stack->depth;
    for (;; frame++) {
        if (sp >= known->sp) {
            while (sp > known->sp)
                known--;
            if (is_same_frame(known, pc, sp, bp))
                break;
        }
        if (unlikely(frame == limit))
            return LAST_STACK_UNFIT;
        unwind_rule rule = rule_find(pc);
        *frame = (struct walked_frame){pc, sp, bp, rule};
        if (rule_kind(rule) == RULE_FROM_SP)
            sp += rule_distance(rule);
        else if (rule_kind(rule) != RULE_FROM_BP && rule_kind(rule) != RULE_REALIGNED)
            return start_from_outermost(stack, frame);
        else if (!(sp = step_from_bp(rule, sp, &bp, high)))
            return LAST_STACK_UNFIT;
        if (unlikely(sp > high))
            return LAST_STACK_UNFIT;
        pc = ((const uintptr_t *)sp)[-1];
        /* Loaded either way, because a branch on it would often be mispredicted. */
        uintptr_t saved_bp = rule_saved_bp_distance(rule);
        uintptr_t loaded = *(const uintptr_t *)(sp - saved_bp - (saved_bp ? 0 : sizeof sp));
        bp = saved_bp ? loaded : bp;
    }
    if (unlikely(known - stack->frames > limit - frame))
        return LAST_STACK_UNFIT;
    append(stack, known, frame);
    return LAST_STACK_CHANGED;
}

enum last_stack_result last_stack_update(struct last_stack *stack, const struct hook_frame *hook)
{
    const struct known_frame *known = innermost_unchanged(stack);
    if (known == &stack->frames[stack->count] &&
        is_same_frame(known, hook->return_address, (uintptr_t)(hook + 1), hook->caller_bp))
        return LAST_STACK_SAME;
    return walk_changed(stack, hook, (struct known_frame *)known);
}

size_t last_stack_frames(const struct last_stack *stack, uint64_t *frames)
{
    size_t count = 0;
    for (; count < stack->count; count++)
        frames[count] = stack->frames[stack->count - count].pc - 1;
    if (stack->cut)
        frames[count++] = EXP_FRAME_UNWIND_FAILED;
    return count;
}
