#include "libcollector/unwind/last_stack.h"

#include "experiments/base/likely.h"
#include "experiments/format/packet.h"
#include "experiments/write/syscall.h"
#include "libcollector/include/generated_code.h"
#include "libcollector/unwind/frame_pointer.h"

/* A saved CFA and a saved bp. */
enum { CHECKS_PER_FRAME = 2 };

/* The root, and the frame that ends the list. */
enum { EXTRA_FRAMES = 2 };

size_t last_stack_memory_size(size_t depth)
{
    return (depth + EXTRA_FRAMES) *
               (sizeof(struct known_frame) + sizeof(struct walked_frame) + sizeof(uintptr_t) +
                CHECKS_PER_FRAME * sizeof(struct bp_check)) +
           EXP_PAGE_SIZE;
}

void last_stack_init(struct last_stack *stack, void *memory, size_t depth)
{
    stack->root = memory;
    stack->walked = (struct walked_frame *)(stack->root + depth + EXTRA_FRAMES);
    /* The beginnings of these two share a page, which is all that a shallow stack touches. */
    stack->bps = (uintptr_t *)exp_page_ceiling((uintptr_t)(stack->walked + depth + EXTRA_FRAMES));
    stack->checks = (struct bp_check *)(stack->bps + depth + EXTRA_FRAMES);
    stack->depth = depth;
    stack_bounds_init(&stack->bounds);
}

static inline void end_at(struct last_stack *stack, struct known_frame *innermost)
{
    static const uintptr_t zero[1];
    innermost[1].sp = zero + 1;
    innermost[1].pc = 1;
    stack->innermost = innermost;
}

void last_stack_forget(struct last_stack *stack, struct stack_key root)
{
    *stack->root = (struct known_frame){.sp = (const uintptr_t *)UINTPTR_MAX, .key = root};
    end_at(stack, stack->root);
}

static inline const uintptr_t *below(const uintptr_t *address, uintptr_t bytes)
{
    return (const uintptr_t *)((uintptr_t)address - bytes);
}

/* Fills in `bp` for the walked frames after `last_known`, up to `frame`. */
static inline uintptr_t work_out_bp(struct walked_frame **last_known, struct walked_frame *frame)
{
    for (struct walked_frame *callee = *last_known; callee < frame; callee++) {
        uintptr_t saved = rule_saved_bp_distance((unwind_rule)callee->rule);
        if (rule_kind((unwind_rule)callee->rule) == RULE_REALIGNED)
            callee[1].bp = *(const uintptr_t *)callee->bp;
        else
            callee[1].bp = saved ? *below(callee[1].sp, saved) : callee->bp;
    }
    *last_known = frame;
    return frame->bp;
}

/* Says what a new frame's step to its caller has read besides the return address. */
static inline void add_checks(struct last_stack *stack, struct known_frame *frame,
                              const struct walked_frame *walked)
{
    const struct known_frame *caller = frame - 1;
    struct bp_check *check = stack->checks + caller->bp_state / 2;
    unwind_rule rule = (unwind_rule)walked->rule;
    const uintptr_t *bp = (const uintptr_t *)walked->bp, *saved_bp = NULL;
    if (rule_kind(rule) == RULE_REALIGNED) {
        *check++ = (struct bp_check){below(bp, rule_distance(rule)), (uintptr_t)caller->sp, frame};
        saved_bp = bp;
    } else if (rule_saved_bp_distance(rule)) {
        saved_bp = below(caller->sp, rule_saved_bp_distance(rule));
    }
    bool caller_needs_bp = caller->bp_state & NEEDS_BP;
    if (caller_needs_bp && saved_bp)
        *check++ = (struct bp_check){saved_bp, *saved_bp, frame};
    bool needs_bp = rule_kind(rule) != RULE_FROM_SP || (caller_needs_bp && !saved_bp);
    frame->bp_state = (uint32_t)(check - stack->checks) * 2 + needs_bp;
    stack->bps[frame - stack->root] = walked->bp;
}

/* Puts the walked frames before `end` inside `frame`. */
static inline __attribute__((always_inline)) void append(struct last_stack *stack,
                                                         struct known_frame *frame,
                                                         const struct walked_frame *end,
                                                         bool uses_bp)
{
    struct stack_key key = frame->key;
    uint32_t bp_state = frame->bp_state;
    for (const struct walked_frame *first = stack->walked; end > first;) {
        end--;
        key = stack_key_extend(key, end->pc - 1);
        *++frame = (struct known_frame){end->sp, end->pc, key, bp_state};
        if (uses_bp)
            add_checks(stack, frame, end);
    }
    end_at(stack, frame);
}

static __attribute__((noinline)) void
append_with_bp(struct last_stack *stack, struct known_frame *frame, const struct walked_frame *end)
{
    append(stack, frame, end, true);
}

static __attribute__((noinline)) bool start_from_outermost(struct last_stack *stack,
                                                           const struct walked_frame *outermost)
{
    if (outermost->rule == RULE_COMPLEX || outermost->pc == 0 ||
        outermost->pc >= EXP_NAMED_FRAME_BASE)
        return false;
    stack->cut =
        outermost->rule == RULE_MISSING && !stack_is_process_entry((uintptr_t)outermost->sp);
    struct stack_key key = stack->root->key;
    if (stack->cut)
        key = stack_key_extend(key, EXP_FRAME_UNWIND_FAILED);
    /* With another bp, the walk might have gone on. */
    stack->root[1] =
        (struct known_frame){outermost->sp, outermost->pc, stack_key_extend(key, outermost->pc - 1),
                             stack->cut ? NEEDS_BP : 0};
    stack->bps[1] = outermost->bp;
    append_with_bp(stack, stack->root + 1, outermost);
    return true;
}

static inline bool is_slot(uintptr_t address, uintptr_t low, uintptr_t high)
{
    return address >= low && address < high && address % sizeof address == 0;
}

/* Returns the CFA, or a value above `high` if bp does not point into the stack. */
static inline uintptr_t step_from_bp(unwind_rule rule, uintptr_t sp, uintptr_t bp, uintptr_t high)
{
    if (!is_slot(bp, sp, high))
        return UINTPTR_MAX;
    if (rule_kind(rule) == RULE_FROM_BP) {
        uintptr_t cfa = bp + rule_distance(rule);
        return cfa - rule_saved_bp_distance(rule) >= sp && cfa > sp ? cfa : UINTPTR_MAX;
    }
    uintptr_t cfa_slot = bp - rule_distance(rule);
    uintptr_t cfa = is_slot(cfa_slot, sp, high) ? *(const uintptr_t *)cfa_slot : 0;
    return is_slot(cfa - sizeof cfa, sp, high) ? cfa : UINTPTR_MAX;
}

/* The common frames, whose CFA follows from sp. Stops at `goal`, the limit or any other frame,
 * having stored that frame's `sp`. */
static inline struct walked_frame *walk_plain(struct walked_frame *frame,
                                              const struct walked_frame *limit, uintptr_t sp,
                                              uintptr_t goal)
{
    for (; sp < goal && frame < limit; frame++) {
        uintptr_t pc = ((const uintptr_t *)sp)[-1];
        uint64_t entry = rule_first_entry(pc);
        if (unlikely(!rule_entry_is_for(entry, pc) ||
                     rule_kind((unwind_rule)entry) != RULE_FROM_SP))
            break;
        frame->sp = (const uintptr_t *)sp;
        frame->pc = pc;
        frame->rule = entry;
        sp += rule_distance((unwind_rule)entry);
    }
    frame->sp = (const uintptr_t *)sp;
    return frame;
}

bool last_stack_update(struct last_stack *stack, struct known_frame *known,
                       const struct hook_frame *hook)
{
    uintptr_t sp = hook_caller_sp(hook), high = stack->bounds.high;
    if (unlikely(sp < stack->bounds.low || sp > high) && !stack_bounds_hold(&stack->bounds, sp))
        return false;
    struct walked_frame *frame = stack->walked, *limit = frame + stack->depth, *bp_known = frame;
    frame->bp = hook->caller_bp;
    bool uses_bp = false;
    for (;; frame++) {
        frame = walk_plain(frame, limit, sp, known == stack->root ? high : (uintptr_t)known->sp);
        sp = (uintptr_t)frame->sp;
        if (unlikely(sp > high))
            return false;
        while (frame->sp > known->sp)
            known--;
        if (frame->sp == known->sp &&
            (!(known->bp_state & NEEDS_BP) ||
             last_stack_bp_fits(stack, known, work_out_bp(&bp_known, frame))))
            break;
        if (unlikely(frame == limit))
            return false;
        frame->pc = frame->sp[-1];
        unwind_rule rule = rule_find(frame->pc);
        frame->rule = rule;
        if (rule_kind(rule) == RULE_FROM_SP) {
            sp += rule_distance(rule);
            continue;
        }
        uintptr_t bp = work_out_bp(&bp_known, frame);
        if (rule == RULE_MISSING && !stack_is_process_entry(sp)) {
            /* A walk that ends for the sake of other words than bp cannot be remembered. */
            if (frame_record_fits(bp, sp, high)) {
                if (!frame_record_is_credible(*(const struct frame_record *)bp, bp, high,
                                              &stack->bounds))
                    return false;
                frame->rule = rule = RULE_OF_FRAME_POINTER;
            } else if (__collector_code_has_own_stacks) {
                return false;
            }
        }
        if (rule_kind(rule) != RULE_FROM_BP && rule_kind(rule) != RULE_REALIGNED)
            return start_from_outermost(stack, frame);
        sp = step_from_bp(rule, sp, bp, high);
        uses_bp = true;
    }
    if (unlikely(known - stack->root > limit - frame))
        return false;
    if (uses_bp || (known->bp_state & NEEDS_BP)) {
        work_out_bp(&bp_known, frame);
        append_with_bp(stack, known, frame);
    } else {
        append(stack, known, frame, false);
    }
    return true;
}

size_t last_stack_frames(const struct last_stack *stack, uint64_t *frames)
{
    size_t count = 0;
    for (const struct known_frame *frame = stack->innermost; frame > stack->root; frame--)
        frames[count++] = frame->pc - 1;
    if (stack->cut)
        frames[count++] = EXP_FRAME_UNWIND_FAILED;
    return count;
}
