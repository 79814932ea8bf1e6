#include "libcollector/core/lanes.h"

#include "experiments/format/layout.h"
#include "experiments/write/syscall.h"
#include "libcollector/core/chunks.h"
#include "libcollector/core/events.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/objects.h"
#include "libcollector/core/process.h"
#include "libcollector/core/settings.h"
#include "libcollector/include/thread_state.h"
#include "libcollector/unwind/walk.h"

#include <errno.h>
#include <string.h>

/* Each new thread asks about a few others, which keeps the lanes in proportion to the threads. */
enum { PROBES_PER_THREAD = 4, MAX_NESTING = 8 };
enum { LONGEST_WAIT_FOR_HOOKS = 200 * 1000 * 1000 };

static __thread union THREAD_STATE(struct lane *home;) thread;
static struct lane *lanes, *next_to_probe;
static struct chain_index by_owner, by_thread_id;

static struct {
    size_t size;
    void (*init)(void *), (*fini)(void *);
} keys[LANE_MAX_KEYS];
static unsigned key_count;

static struct lane *create(void)
{
    /* A lane outlasts an attachment, and the next may go deeper. */
    size_t depth = process.attachment ? EXP_MAX_DEPTH : settings.depth;
    size_t frames_size = (1 + walk_capacity(depth)) * sizeof(uint64_t);
    struct lane *lane = memory_map(sizeof *lane + frames_size + last_stack_memory_size(depth) +
                                   outer_frames_memory_size(depth));
    if (lane)
        lane->frames = (uint64_t *)(lane + 1);
    return lane;
}

/* Also for a lane that a longjmp has left in any state. */
static void reset(struct lane *lane, struct lane *first)
{
    lane->open.guard = NULL;
    lane->open.admits_nested = false;
    lane->open.epoch = UINT64_MAX;
    lane->attachment_count = process.attachment_count;
    lane->open.home = &first->open;
    lane->open.thread = (uint32_t)EXP_SYSCALL(gettid);
    char *memory = (char *)(lane->frames + 1 + walk_capacity(settings.depth));
    last_stack_init(&lane->last_stack, memory, settings.depth);
    outer_frames_init(&lane->outer_frames, memory + last_stack_memory_size(settings.depth),
                      settings.depth);
    last_stack_forget(&lane->last_stack, (struct stack_key){0});
    lane->code_epoch = code_epoch.number - 1;
    chunks_recover(lane);
}

static bool is_dead(const struct lane *lane)
{
    return !lane->owner.key || EXP_SYSCALL(tgkill, process.pid, lane->open.thread, 0) == -ESRCH;
}

static struct lane *find_orphan(void)
{
    /* glibc reuses stacks, and a thread that had our variable's address is gone. */
    struct chain_link *link = chain_find(&by_owner, (uintptr_t)&thread.home);
    if (link)
        return CHAIN_RECORD(link, struct lane, owner);
    for (int i = 0; i < PROBES_PER_THREAD && lanes; i++) {
        struct lane *lane = next_to_probe ? next_to_probe : lanes;
        next_to_probe = lane->next;
        if (is_dead(lane))
            return lane;
    }
    return NULL;
}

static void take_over(struct lane *first)
{
    for (struct lane *each = first; each; each = each->nested)
        reset(each, first);
    thread_name_take_over(&first->name, first->open.thread);
    chain_set_key(&by_thread_id, &first->thread_id, first->name.thread);
}

static __attribute__((noinline)) void renew(struct lane *first)
{
    uint64_t mask = process_lock();
    take_over(first);
    process_unlock(mask);
}

static __attribute__((noinline)) void adopt(void)
{
    uint64_t mask = process_lock();
    struct lane *lane = thread.home ? NULL : find_orphan();
    if (!thread.home && !lane && (lane = create())) {
        lane->next = lanes;
        __atomic_store_n(&lanes, lane, __ATOMIC_RELEASE);
    }
    if (lane) {
        chain_set_key(&by_owner, &lane->owner, (uintptr_t)&thread.home);
        lane->suspensions = 0;
        take_over(lane);
        thread.home = lane;
    }
    process_unlock(mask);
    for (unsigned key = 0; lane && key < key_count; key++) {
        void *value = lane->keys[key];
        if (value && keys[key].fini)
            keys[key].fini(value);
        if (value && memset(value, 0, keys[key].size) && keys[key].init)
            keys[key].init(value);
    }
}

struct lane *lane_home(void)
{
    if (unlikely(!thread.home))
        adopt();
    else if (unlikely(thread.home->attachment_count != process.attachment_count))
        renew(thread.home);
    return thread.home;
}

uintptr_t lane_home_offset(void)
{
    return (uintptr_t)&thread.home - (uintptr_t)__builtin_thread_pointer();
}

static struct lane *nested_in(struct lane *lane)
{
    if (!lane->nested) {
        uint64_t mask = process_lock();
        if (!lane->nested && (lane->nested = create()))
            reset(lane->nested, thread.home);
        process_unlock(mask);
    }
    return lane->nested;
}

static enum walk_relation relate(const struct lane *lane, const struct hook_frame *hook)
{
    /* A copy, since the interrupted code may be changing the original. */
    struct stack_bounds bounds = lane->last_stack.bounds;
    return walk_relate(hook, lane->open.guard, &bounds);
}

struct lane *lane_acquire(const struct hook_frame *hook, enum heapledger_nesting nesting)
{
    struct lane *lane = lane_home();
    for (int level = 0; lane && level < MAX_NESTING; level++, lane = nested_in(lane)) {
        if (lane->open.guard) {
            enum walk_relation relation = relate(lane, hook);
            if (relation == WALK_CALLED_BY && nesting == HEAPLEDGER_SKIP_NESTED &&
                !lane->open.admits_nested)
                return NULL;
            if (relation != WALK_UNRELATED)
                continue;
            uint64_t mask = process_lock();
            reset(lane, thread.home);
            process_unlock(mask);
        }
        lane->open.guard = hook;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        return lane;
    }
    __atomic_add_fetch(&process.writer.control->lost_events, 1, __ATOMIC_RELAXED);
    return NULL;
}

static bool is_in_use(const struct lane *lane)
{
    while (lane && !__atomic_load_n(&lane->open.guard, __ATOMIC_ACQUIRE))
        lane = lane->nested;
    return lane != NULL;
}

bool lane_is_in_use(void)
{
    return is_in_use(thread.home);
}

/* Without sleeping: that would spoil the restart of a sleep which `collect` has interrupted. */
bool lanes_await_others(void)
{
    const struct exp_clock system_clock = {0};
    uint64_t deadline = exp_clock_now(&system_clock) + LONGEST_WAIT_FOR_HOOKS;
    for (struct lane *lane = __atomic_load_n(&lanes, __ATOMIC_ACQUIRE); lane; lane = lane->next) {
        while (lane != thread.home && is_in_use(lane) && !is_dead(lane)) {
            if (exp_clock_now(&system_clock) > deadline)
                return false;
            EXP_SYSCALL(sched_yield);
        }
    }
    return true;
}

void lanes_disown_chunks(void)
{
    for (struct lane *first = lanes; first; first = first->next)
        for (struct lane *lane = first; lane; lane = lane->nested)
            chunks_disown_window(lane);
    chunks_disown_shared();
}

void lanes_detach(bool is_child)
{
    for (struct lane *first = lanes; first; first = first->next) {
        if (is_child && first != thread.home)
            chain_set_key(&by_owner, &first->owner, 0);
        first->name =
            (struct thread_name){.thread = is_child && first == thread.home ? process.pid : 0};
        chain_set_key(&by_thread_id, &first->thread_id, first->name.thread);
        for (struct lane *lane = first; lane; lane = lane->nested) {
            if (is_child)
                lane->open.thread = process.pid;
            lane->last_first_frame = 0;
            chunks_leave_to_parent(lane, first == thread.home && lane->open.guard);
        }
    }
}

static void suspend_by(int change)
{
    struct lane *first = process_has_files() ? lane_home() : NULL;
    if (!first || (change < 0 && !first->suspensions))
        return;
    first->suspensions += (uint32_t)change;
    for (struct lane *lane = first; lane; lane = lane->nested)
        lane->open.epoch = UINT64_MAX;
}

/* Blocks that are allocated meanwhile are freed like any other, which a reader must expect. */
static void log_first_suspension(void)
{
    static uint32_t logged_generation;
    if (process_has_files() && __atomic_exchange_n(&logged_generation, process.generation,
                                                   __ATOMIC_RELAXED) != process.generation)
        events_log_moment("suspend");
}

void lane_suspend_thread(void)
{
    log_first_suspension();
    suspend_by(1);
}

void lane_resume_thread(void)
{
    suspend_by(-1);
}

static bool may_log_names(void)
{
    return process_state() == PROCESS_RECORDING && !process_is_borrowed();
}

void lane_rename_thread(const char *name)
{
    struct lane *lane = may_log_names() ? lane_home() : NULL;
    if (!lane)
        return;
    uint64_t mask = process_lock();
    thread_name_change(&lane->name, name);
    process_unlock(mask);
}

void lane_rename_other_thread(uint32_t id, const char *name)
{
    if (!may_log_names())
        return;
    uint64_t mask = process_lock();
    struct chain_link *link = chain_find(&by_thread_id, id);
    if (link)
        thread_name_change(&CHAIN_RECORD(link, struct lane, thread_id)->name, name);
    process_unlock(mask);
}

void lanes_flush_names(void)
{
    uint64_t mask = process_lock();
    for (struct lane *lane = lanes; lane; lane = lane->next)
        thread_name_flush(&lane->name);
    process_unlock(mask);
}

unsigned lane_create_key(size_t size, void (*init)(void *), void (*fini)(void *))
{
    uint64_t mask = process_lock();
    unsigned key = key_count < LANE_MAX_KEYS ? key_count : COLLECTOR_TSD_INVALID_KEY;
    if (key != COLLECTOR_TSD_INVALID_KEY) {
        keys[key].size = size;
        keys[key].init = init;
        keys[key].fini = fini;
        key_count++;
    }
    process_unlock(mask);
    return key;
}

void lanes_forget_keys(void)
{
    for (struct lane *lane = lanes; lane; lane = lane->next) {
        for (unsigned key = 0; key < key_count; key++) {
            memory_give_back(lane->keys[key], keys[key].size);
            lane->keys[key] = NULL;
        }
    }
    key_count = 0;
}

void *lane_key_value(unsigned key)
{
    struct lane *lane = key < key_count && process_has_files() ? lane_home() : NULL;
    if (!lane)
        return NULL;
    if (!lane->keys[key]) {
        uint64_t mask = process_lock();
        lane->keys[key] = memory_keep(keys[key].size);
        process_unlock(mask);
        if (lane->keys[key] && keys[key].init)
            keys[key].init(lane->keys[key]);
    }
    return lane->keys[key];
}
