#include "libcollector/core/capture.h"

#include "libcollector/core/hook_list.h"
#include "libcollector/core/lane.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/objects.h"
#include "libcollector/core/perf_map.h"
#include "libcollector/core/process.h"
#include "libcollector/core/settings.h"
#include "libcollector/core/stack_table.h"
#include "libcollector/unwind/walk.h"

#include <string.h>

static HOOK_LIST(heapledger_stack_hook) hooks;
static bool has_more_work; /* there are hooks, or a perf map to follow */

int capture_add_hook(heapledger_stack_hook *hook)
{
    __atomic_store_n(&has_more_work, true, __ATOMIC_RELAXED);
    return HOOK_LIST_ADD(hooks, hook);
}

void capture_forget_hooks(void)
{
    hooks.count = 0;
    has_more_work = false;
}

const uint64_t *capture_last_frames(struct heapledger_lane *open, size_t *count)
{
    struct lane *lane = lane_of(open);
    if (lane->guessed)
        *count = recent_stack_frames(lane->guessed, lane->frames + 1);
    else if (lane->walked_count)
        *count = lane->walked_count;
    else
        *count = last_stack_frames(&lane->last_stack, lane->frames + 1);
    return lane->frames + 1;
}

static __attribute__((noinline)) uint64_t intern_last(struct lane *lane, uint64_t first)
{
    size_t count;
    capture_last_frames(&lane->open, &count);
    lane->frames[0] = first;
    uint64_t id = stack_table_intern(lane->frames, count + 1);
    if (perf_map_exists())
        __atomic_store_n(&has_more_work, true, __ATOMIC_RELAXED);
    return id;
}

static __attribute__((noinline)) uint64_t walk_all(struct lane *lane, const struct hook_frame *hook,
                                                   uint64_t first)
{
    lane->walked_count = walk_from_hook(hook, &lane->last_stack.bounds, &lane->outer_frames,
                                        lane->frames + 1, settings.depth);
    return intern_last(lane, first);
}

static bool code_has_changed(const struct lane *lane)
{
    return lane->code_epoch != __atomic_load_n(&code_epoch.number, __ATOMIC_ACQUIRE);
}

static inline uint64_t walk_changed(struct lane *lane, struct known_frame *unchanged,
                                    const struct hook_frame *hook, uint64_t first)
{
    lane->last_first_frame = 0;
    if (unlikely(!last_stack_update(&lane->last_stack, unchanged, hook)))
        return walk_all(lane, hook, first);
    lane->walked_count = 0;
    uint64_t id = stack_table_find(stack_key_extend(lane->last_stack.innermost->key, first));
    lane->last_id = likely(id) ? id : intern_last(lane, first);
    lane->last_first_frame = first;
    return lane->last_id;
}

static __attribute__((noinline)) uint64_t
walk_new_code(struct lane *lane, const struct hook_frame *hook, uint64_t first)
{
    uint64_t id;
    lane->guessed = NULL;
    do {
        lane->era++;
        lane->code_epoch = __atomic_load_n(&code_epoch.number, __ATOMIC_ACQUIRE);
        last_stack_forget(&lane->last_stack,
                          stack_key_root(__atomic_load_n(&code_epoch.seed, __ATOMIC_ACQUIRE)));
        id = walk_changed(lane, lane->last_stack.root, hook, first);
    } while (code_has_changed(lane));
    return id;
}

#ifdef HEAPLEDGER_VERIFY_STACKS
/* A debug build holds every stack against the interpreter's, which uses no cache. */
enum { WALKS_BEFORE_GUESSING = 32 };

static void verify(struct lane *lane, const struct hook_frame *hook, uint64_t first, uint64_t id)
{
    lane->guessed = NULL;
    lane->walked_count =
        walk_from_hook(hook, &lane->last_stack.bounds, NULL, lane->frames + 1, settings.depth);
    if (intern_last(lane, first) != id && !code_has_changed(lane) &&
        process_state() == PROCESS_RECORDING)
        __builtin_trap();
}
#else
/* A thread that allocates little should not pay for the memory of recent stacks. */
enum { WALKS_BEFORE_GUESSING = 16384 };

#define verify(lane, hook, first, id) ((void)(hook))
#endif

static __attribute__((noinline)) uint64_t do_more_work(struct heapledger_lane *lane, uint64_t first,
                                                       uint64_t id)
{
    perf_map_follow();
    /* A further lane means that this thread may be in the middle of one of them. */
    for (size_t i = 0; i < hooks.count && lane == lane->home; i++)
        id = hooks.functions[i](lane, first, id);
    return id;
}

static inline uint64_t finish(struct lane *lane, const struct hook_frame *hook, uint64_t first,
                              uint64_t id)
{
    verify(lane, hook, first, id);
    return unlikely(has_more_work) ? do_more_work(&lane->open, first, id) : id;
}

static inline uint64_t walk(struct lane *lane, struct known_frame *unchanged,
                            const struct hook_frame *hook, uint64_t first)
{
    uint64_t id = likely(!code_has_changed(lane)) ? walk_changed(lane, unchanged, hook, first) : 0;
    /* The walk itself may have come upon code in the place of unloaded code. */
    return unlikely(code_has_changed(lane)) ? walk_new_code(lane, hook, first) : id;
}

static __attribute__((noinline)) void try_recent_stacks(struct recent_stacks *recent)
{
    if (!recent->memory)
        recent->memory = memory_map(sizeof *recent->memory);
    recent_stacks_try(recent);
}

static __attribute__((noinline)) uint64_t capture_changed(struct lane *lane,
                                                          const struct hook_frame *hook,
                                                          uint64_t first,
                                                          struct known_frame *unchanged)
{
    uint64_t id = walk(lane, unchanged, hook, first);
    if (recent_stacks_are_due(&lane->recent_stacks, WALKS_BEFORE_GUESSING))
        try_recent_stacks(&lane->recent_stacks);
    return finish(lane, hook, first, id);
}

/* A forked child numbers its stacks anew. */
static inline uint64_t era_of(const struct lane *lane)
{
    return (uint64_t)process.generation << 32 | lane->era;
}

static __attribute__((noinline)) uint64_t
capture_unguessed(struct lane *lane, const struct hook_frame *hook, uint64_t first, uint8_t *guess)
{
    /* Before the walk, in which a signal handler may fork. */
    uint64_t era = era_of(lane);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    lane->guessed = NULL;
    uint64_t id = walk(lane, last_stack_unchanged(&lane->last_stack), hook, first);
    recent_stacks_learn(&lane->recent_stacks, guess, era,
                        lane->walked_count ? NULL : &lane->last_stack, first, id);
    return finish(lane, hook, first, id);
}

static inline uint64_t capture_by_guess(struct lane *lane, const struct hook_frame *hook,
                                        uint64_t first)
{
    uint8_t *guess = recent_stacks_guess(&lane->recent_stacks, hook);
    /* In another era, the guess may lie on another thread's stack. */
    const struct recent_stack *stack =
        likely(!code_has_changed(lane))
            ? recent_stacks_find(&lane->recent_stacks, *guess, era_of(lane), hook, first)
            : NULL;
    if (unlikely(!stack))
        return capture_unguessed(lane, hook, first, guess);
    lane->guessed = stack;
    return finish(lane, hook, first, stack->id);
}

uint64_t capture_stack(struct heapledger_lane *open, const void *frame, uint64_t first)
{
    struct lane *lane = lane_of(open);
    if (recent_stacks_are_in_use(&lane->recent_stacks))
        return capture_by_guess(lane, frame, first);
    struct known_frame *unchanged = last_stack_unchanged(&lane->last_stack);
    if (last_stack_is_same(&lane->last_stack, unchanged, frame) &&
        likely(first == lane->last_first_frame && !code_has_changed(lane)))
        return finish(lane, frame, first, lane->last_id);
    return capture_changed(lane, frame, first, unchanged);
}
