#include "libcollector/unwind/walk.h"

#include "experiments/format/packet.h"
#include "experiments/write/syscall.h"
#include "libcollector/include/generated_code.h"
#include "libcollector/unwind/cfi.h"
#include "libcollector/unwind/expression.h"
#include "libcollector/unwind/frame_pointer.h"

#include <dlfcn.h>
#include <string.h>

/* Damaged stacks can form a loop; no real one is this deep. */
enum { MAX_STEPS = 1 << 24 };

/* The end of a coroutine's or a signal handler's stack is unknown, so a guess goes only so far. */
enum { MAX_GUESSED_FRAME = 64 * 1024 };

bool __collector_code_has_own_stacks;
struct code_range hook_code;
void (*walk_leave_cell)(uintptr_t *pc, uintptr_t *sp);

enum step { STEP_DONE, STEP_OUTERMOST, STEP_FAILED, STEP_NEEDS_REGISTERS, STEP_NO_TABLE };

struct walker {
    struct registers registers;
    struct stack_memory memory;
    bool interpret;
    bool interrupted; /* the pc is an instruction that has not run, not a return address */
    bool passed_signal;
    bool never_guesses;
    bool on_runtime_stack;
    bool is_plain; /* step_quickly may take the frame */
    size_t steps;
};

static uintptr_t frame_address(const struct walker *walker)
{
    return walker->registers.value[REGISTER_PC] - !walker->interrupted;
}

static uintptr_t frame_sp(const struct walker *walker)
{
    return walker->registers.value[REGISTER_SP];
}

static bool resolve(struct walker *walker, const struct eh_table *table, struct cfi_rule rule,
                    const uintptr_t *cfa, uintptr_t *value)
{
    uintptr_t offset = (uintptr_t)(intptr_t)rule.value;
    bool in_memory = rule.place == CFI_AT_OFFSET || rule.place == CFI_AT_EXPRESSION;
    if (rule.place == CFI_IS_REGISTER && register_get(&walker->registers, rule.base, value))
        *value += offset;
    else if (cfa && (rule.place == CFI_AT_OFFSET || rule.place == CFI_IS_OFFSET))
        *value = *cfa + offset;
    else if (rule.place < CFI_AT_EXPRESSION ||
             !expression_evaluate(cfi_expression(table, rule), &walker->registers, &walker->memory,
                                  cfa, value))
        return false;
    return !in_memory || stack_memory_read(&walker->memory, *value, value);
}

static bool apply_row(struct walker *walker, const struct eh_table *table,
                      const struct cfi_row *row)
{
    uintptr_t cfa;
    if (!resolve(walker, table, row->cfa, NULL, &cfa))
        return false;
    struct registers caller = walker->registers;
    caller.known &= REGISTERS_PRESERVED & ~(1U << REGISTER_PC);
    caller.value[REGISTER_SP] = cfa;
    for (unsigned i = 0; i < REGISTER_COUNT; i++) {
        if (row->registers[i].place == CFI_UNCHANGED)
            continue;
        if (resolve(walker, table, row->registers[i], &cfa, &caller.value[i]))
            caller.known |= 1U << i;
        else
            caller.known &= ~(1U << i);
    }
    walker->registers = caller;
    return (caller.known >> REGISTER_PC & 1) && (caller.known >> REGISTER_SP & 1);
}

static void leave_cell(struct walker *walker)
{
    uintptr_t *value = walker->registers.value;
    if (walker->interrupted && walk_leave_cell)
        walk_leave_cell(&value[REGISTER_PC], &value[REGISTER_SP]);
}

static enum step step_by_table(struct walker *walker)
{
    struct eh_table table;
    struct eh_entry entry;
    struct cfi_row row;
    uintptr_t address = frame_address(walker);
    if (!rule_entry_for(address, &table, &entry))
        return !walker->interrupted && rule_find(address + 1) == RULE_OUTERMOST ? STEP_OUTERMOST
                                                                                : STEP_NO_TABLE;
    if (!cfi_find_row(&table, &entry, address, &row))
        return STEP_NO_TABLE;
    if (row.registers[REGISTER_PC].place == CFI_UNDEFINED)
        return STEP_OUTERMOST;
    if (!apply_row(walker, &table, &row))
        return walker->interpret ? STEP_FAILED : STEP_NEEDS_REGISTERS;
    walker->interrupted = entry.is_signal_frame;
    walker->passed_signal |= entry.is_signal_frame;
    leave_cell(walker);
    return STEP_DONE;
}

static enum step step_by_rule(struct walker *walker, unwind_rule rule)
{
    uintptr_t *value = walker->registers.value;
    uint32_t known = walker->registers.known & REGISTERS_OF_FRAME;
    uintptr_t cfa = (rule_kind(rule) == RULE_FROM_SP ? value[REGISTER_SP] : value[REGISTER_BP]) +
                    rule_distance(rule);
    if (rule_kind(rule) == RULE_FROM_BP && !(known >> REGISTER_BP & 1))
        return STEP_FAILED;
    if (rule_saved_bp_distance(rule)) {
        if (!stack_memory_read(&walker->memory, cfa - rule_saved_bp_distance(rule),
                               &value[REGISTER_BP]))
            return STEP_FAILED;
        known |= 1U << REGISTER_BP;
    }
    value[REGISTER_SP] = cfa;
    walker->registers.known = known;
    return stack_memory_read(&walker->memory, cfa - sizeof cfa, &value[REGISTER_PC]) ? STEP_DONE
                                                                                     : STEP_FAILED;
}

static enum step take_record(struct walker *walker, uintptr_t bp, struct frame_record record)
{
    walker->registers.value[REGISTER_SP] = bp + sizeof record;
    walker->registers.value[REGISTER_BP] = record.caller_bp;
    walker->registers.value[REGISTER_PC] = record.return_address;
    walker->registers.known = REGISTERS_OF_FRAME;
    walker->interrupted = false;
    return STEP_DONE;
}

/* Such a stack lies in the heap, and may have been freed by now. Its last frame pointer is 0. */
static enum step step_on_runtime_stack(struct walker *walker, uintptr_t bp)
{
    struct frame_record record;
    if (bp == 0)
        return STEP_OUTERMOST;
    if ((walker->on_runtime_stack && bp < frame_sp(walker)) ||
        !stack_memory_copy(&walker->memory, bp, &record, sizeof record) ||
        !may_be_code(record.return_address, walker->memory.bounds) ||
        rule_find(record.return_address) != RULE_MISSING)
        return STEP_FAILED;
    walker->on_runtime_stack = true;
    return take_record(walker, bp, record);
}

static enum step step_by_frame_pointer(struct walker *walker)
{
    const struct stack_bounds *bounds = walker->memory.bounds;
    uintptr_t sp = frame_sp(walker), bp;
    if (walker->never_guesses || !register_get(&walker->registers, REGISTER_BP, &bp))
        return STEP_FAILED;
    uintptr_t end = sp >= bounds->low && sp <= bounds->high ? bounds->high : sp + MAX_GUESSED_FRAME;
    if (walker->on_runtime_stack || !frame_record_fits(bp, sp, end))
        return __collector_code_has_own_stacks ? step_on_runtime_stack(walker, bp) : STEP_FAILED;
    struct frame_record record;
    return stack_memory_read(&walker->memory, bp, &record.caller_bp) &&
                   stack_memory_read(&walker->memory, bp + sizeof bp, &record.return_address) &&
                   frame_record_is_credible(record, bp, end, bounds)
               ? take_record(walker, bp, record)
               : STEP_FAILED;
}

static __attribute__((noinline)) enum step step_any(struct walker *walker)
{
    uintptr_t sp = frame_sp(walker), pc = walker->registers.value[REGISTER_PC];
    unwind_rule rule = walker->interpret || walker->interrupted ? RULE_COMPLEX : rule_find(pc);
    enum step result = STEP_NO_TABLE;
    if (rule_kind(rule) == RULE_FROM_SP || rule_kind(rule) == RULE_FROM_BP)
        result = step_by_rule(walker, rule);
    else if (rule == RULE_OUTERMOST)
        result = STEP_OUTERMOST;
    else if (rule != RULE_MISSING)
        result = step_by_table(walker);
    if (result == STEP_NO_TABLE)
        result = stack_is_process_entry(sp) ? STEP_OUTERMOST : step_by_frame_pointer(walker);

    if (result != STEP_DONE)
        return result == STEP_FAILED && stack_is_process_entry(sp) ? STEP_OUTERMOST : result;
    uintptr_t caller = walker->registers.value[REGISTER_PC];
    if (caller == 0)
        return STEP_OUTERMOST;
    bool stands_still = frame_sp(walker) == sp && caller == pc;
    return stands_still || caller >= EXP_NAMED_FRAME_BASE || ++walker->steps > MAX_STEPS
               ? STEP_FAILED
               : STEP_DONE;
}

/* As step_any for the common frame: one on the thread's own stack whose rule is cached. */
static inline __attribute__((always_inline)) bool step_quickly(struct walker *walker)
{
    uintptr_t *value = walker->registers.value;
    uintptr_t sp = value[REGISTER_SP], pc = value[REGISTER_PC];
    uint64_t entry = rule_first_entry(pc);
    unwind_rule rule = (unwind_rule)entry;
    if (!walker->is_plain || !rule_entry_is_for(entry, pc) ||
        (rule_kind(rule) != RULE_FROM_SP && rule_kind(rule) != RULE_FROM_BP))
        return false;
    uintptr_t cfa = sp + rule_distance(rule);
    if (rule_kind(rule) == RULE_FROM_BP)
        cfa = value[REGISTER_BP] + rule_distance(rule);
    uintptr_t saved = rule_saved_bp_distance(rule);
    if (cfa > walker->memory.bounds->high || cfa <= sp || cfa - sp < saved || cfa % sizeof cfa)
        return false;
    uintptr_t caller = ((const uintptr_t *)cfa)[-1];
    if (caller - 1 >= EXP_NAMED_FRAME_BASE - 1)
        return false;
    if (saved)
        value[REGISTER_BP] = *(const uintptr_t *)(cfa - saved);
    value[REGISTER_SP] = cfa;
    value[REGISTER_PC] = caller;
    return true;
}

static void judge_plainness(struct walker *walker)
{
    walker->is_plain = !walker->interpret && !walker->interrupted &&
                       walker->registers.known == REGISTERS_OF_FRAME &&
                       frame_sp(walker) >= walker->memory.bounds->low &&
                       frame_sp(walker) < walker->memory.bounds->high;
}

static inline __attribute__((always_inline)) enum step step(struct walker *walker)
{
    if (likely(step_quickly(walker)))
        return STEP_DONE;
    enum step result = step_any(walker);
    judge_plainness(walker);
    return result;
}

static void start(struct walker *walker, struct stack_bounds *bounds, bool interpret)
{
    uintptr_t here = (uintptr_t)walker;
    stack_bounds_hold(bounds, here);
    *walker = (struct walker){.memory = {.bounds = bounds, .readable_page = exp_page_floor(here)},
                              .interpret = interpret};
}

static void start_at_hook(struct walker *walker, const struct hook_frame *hook,
                          struct stack_bounds *bounds)
{
    start(walker, bounds, false);
    walker->registers.value[REGISTER_PC] = hook->return_address;
    walker->registers.value[REGISTER_SP] = hook_caller_sp(hook);
    walker->registers.value[REGISTER_BP] = hook->caller_bp;
    walker->registers.known = REGISTERS_OF_FRAME;
    judge_plainness(walker);
}

static void reverse(uint64_t *first, uint64_t *end)
{
    for (; first + 1 < end; first++, end--) {
        uint64_t held = *first;
        *first = end[-1];
        end[-1] = held;
    }
}

/* The frames beyond the depth go round a ring, whose last round stays. */
static enum step collect_outermost(struct walker *walker, struct outer_frames *outer,
                                   uint64_t *ring, size_t depth)
{
    size_t ring_size = outer_frames_share(depth), count = depth, oldest = 0;
    uintptr_t *sps = outer ? outer_frames_ring(outer) : NULL;
    enum step result;
    do {
        uint64_t frame = frame_address(walker);
        if (outer && outer_frames_are_known(outer, &walker->memory, frame_sp(walker), frame, count))
            return outer_frames_recall(outer, count, ring) ? STEP_FAILED : STEP_OUTERMOST;
        count++;
        if (ring_size) {
            if (sps)
                sps[oldest] = frame_sp(walker);
            ring[oldest] = frame;
            oldest = oldest + 1 < ring_size ? oldest + 1 : 0;
        }
    } while ((result = step(walker)) == STEP_DONE);
    reverse(ring, ring + oldest);
    reverse(ring + oldest, ring + ring_size);
    reverse(ring, ring + ring_size);
    if (outer && result != STEP_NEEDS_REGISTERS)
        outer_frames_remember(outer, &walker->memory, count, ring, oldest, result == STEP_FAILED);
    return result;
}

/* `outer` may be NULL. Returns 0 when registers lack. */
static size_t collect(struct walker *walker, struct outer_frames *outer, uint64_t *frames,
                      size_t depth)
{
    size_t count = 0;
    enum step result = STEP_DONE;
    if (outer)
        outer_frames_begin_walk(outer);
    for (; result == STEP_DONE && count < depth; result = step(walker))
        frames[count++] = frame_address(walker);
    if (result == STEP_DONE) {
        size_t ring_size = outer_frames_share(depth);
        uint64_t *ring = frames + depth - ring_size;
        result = collect_outermost(walker, outer, ring, depth);
        memmove(ring + 1, ring, ring_size * sizeof *ring);
        *ring = EXP_FRAME_TRUNCATED;
        count++;
    }
    if (result == STEP_FAILED)
        frames[count++] = EXP_FRAME_UNWIND_FAILED;
    return result == STEP_NEEDS_REGISTERS ? 0 : count;
}

/* Interprets its way out from here, so that it knows every preserved register. */
size_t walk_from_address(const void *inside, size_t skip, struct stack_bounds *bounds,
                         uint64_t *frames, size_t depth)
{
    struct walker walker;
    start(&walker, bounds, true);
    registers_capture(&walker.registers);
    walker.interrupted = true;
    struct walker holder = walker;
    enum step result;
    while ((result = step(&walker)) == STEP_DONE && frame_sp(&walker) <= (uintptr_t)inside)
        holder = walker;
    for (; skip > 0 && result == STEP_DONE; skip--) {
        holder = walker;
        result = step(&walker);
    }
    if (skip == 0)
        return collect(&holder, NULL, frames, depth);
    frames[0] = EXP_FRAME_UNWIND_FAILED;
    return 1;
}

static __attribute__((noinline)) size_t walk_by_rules(const struct hook_frame *hook,
                                                      struct stack_bounds *bounds,
                                                      struct outer_frames *outer, uint64_t *frames,
                                                      size_t depth)
{
    struct walker walker;
    start_at_hook(&walker, hook, bounds);
    return collect(&walker, outer, frames, depth);
}

size_t walk_from_hook(const struct hook_frame *hook, struct stack_bounds *bounds,
                      struct outer_frames *outer, uint64_t *frames, size_t depth)
{
    size_t count = outer ? walk_by_rules(hook, bounds, outer, frames, depth) : 0;
    return count ? count : walk_from_address(hook, 1, bounds, frames, depth);
}

size_t walk_from_context(const ucontext_t *context, struct stack_bounds *bounds, uint64_t *frames,
                         size_t depth)
{
    struct walker walker;
    start(&walker, bounds, true);
    registers_from_context(&walker.registers, context);
    walker.interrupted = true;
    leave_cell(&walker);
    return collect(&walker, NULL, frames, depth);
}

static const void *object_at(uintptr_t address)
{
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

void walk_to_program(struct registers *registers, size_t libc_frames)
{
    struct stack_bounds bounds;
    stack_bounds_init(&bounds);
    struct walker walker;
    start(&walker, &bounds, true);
    registers_capture(&walker.registers);
    walker.interrupted = walker.never_guesses = true;
    const void *own = object_at(frame_address(&walker)), *libc = NULL;
    do {
        *registers = walker.registers;
        const void *object = object_at(frame_address(&walker));
        libc = libc || object == own ? libc : object;
        if (object != own && (object != libc || libc_frames-- == 0))
            return;
    } while (step(&walker) == STEP_DONE && !walker.passed_signal);
}

enum walk_relation walk_relate(const struct hook_frame *hook, const struct hook_frame *earlier,
                               struct stack_bounds *bounds)
{
    struct walker walker;
    start_at_hook(&walker, hook, bounds);
    /* A guess may skip the very frame that is looked for. */
    walker.never_guesses = true;
    enum step result = STEP_DONE;
    while (result == STEP_DONE) {
        uintptr_t address = frame_address(&walker);
        result = step(&walker);
        /* The program may have built a frame of its own where the earlier hook's was. */
        if (result == STEP_DONE && frame_sp(&walker) == hook_caller_sp(earlier) &&
            address - hook_code.start < hook_code.end - hook_code.start)
            return walker.passed_signal ? WALK_INTERRUPTED : WALK_CALLED_BY;
    }
    bool saw_its_stack = stack_bounds_hold(bounds, (uintptr_t)earlier) &&
                         stack_bounds_hold(bounds, frame_sp(&walker));
    return hook == earlier || (result == STEP_OUTERMOST && saw_its_stack) ? WALK_UNRELATED
                                                                          : WALK_INTERRUPTED;
}
