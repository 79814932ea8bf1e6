#include "libcollector/follow/fork.h"

#include "libcollector/core/events.h"
#include "libcollector/core/hook_list.h"
#include "libcollector/core/lanes.h"
#include "libcollector/core/perf_map.h"
#include "libcollector/core/process.h"
#include "libcollector/follow/lineage.h"
#include "libcollector/follow/privileges.h"
#include "libcollector/follow/wrapped.h"
#include "libcollector/include/thread_state.h"

#include <pthread.h>
#include <string.h>

static HOOK_LIST(void(void)) hooks;

static uint32_t fork_count;
/* Set while this thread forks. */
static __thread union THREAD_STATE(uint32_t number_of_fork; uint64_t time_of_fork;) thread;

int fork_add_hook(void (*hook)(void))
{
    return HOOK_LIST_ADD(hooks, hook);
}

void fork_run_hooks(void)
{
    for (size_t i = 0; i < hooks.count; i++)
        hooks.functions[i]();
}

void fork_forget_hooks(void)
{
    hooks.count = 0;
}

uint32_t fork_take_number(void)
{
    uint32_t number = thread.number_of_fork;
    thread.number_of_fork = fork_count = 0;
    return number;
}

static void prepare(void)
{
    bool is_recording = process_ensure_started() == PROCESS_RECORDING;
    privileges_prepare_for_offspring(EXP_NEED_FORK);
    perf_map_read();
    thread.time_of_fork = is_recording ? process_now() : 0;
}

void fork_log_time(void)
{
    if (thread.time_of_fork)
        events_log_moment_at("forked", thread.time_of_fork);
    thread.time_of_fork = 0;
}

/* A child forked by a signal handler may return into a hook, which must not finish its work in the
 * parent's files. Returns whether that is so; the child then starts at a later hook. */
static bool leave_interrupted_hook(void)
{
    /* Where the kernel cannot clear the page. */
    if (process_is_borrowed())
        memset(process.page, 0, sizeof *process.page);
    if (!lane_is_in_use())
        return false;
    uint64_t mask = process_lock();
    if (process_state() == PROCESS_NEW) {
        lanes_detach(true);
        fork_run_hooks();
    }
    process_unlock(mask);
    return true;
}

static void before_fork(void)
{
    prepare();
    thread.number_of_fork = __atomic_add_fetch(&fork_count, 1, __ATOMIC_RELAXED);
}

static void after_fork_in_parent(void)
{
    thread.number_of_fork = 0;
    thread.time_of_fork = 0;
}

static void after_fork_in_child(void)
{
    if (!leave_interrupted_hook() && !lineage_choice_allocates())
        process_ensure_started();
}

void fork_install_handlers(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

static long after_bare_fork(long child)
{
    if (child == 0)
        leave_interrupted_hook();
    else
        thread.time_of_fork = 0;
    return child;
}

/* These two run no fork handlers. */

HEAPLEDGER_EXPORT pid_t _Fork(void)
{
    prepare();
    return (pid_t)after_bare_fork(wrapped._Fork());
}

long fork_by_system_call(long call, long a, long b, long c, long d, long e)
{
    prepare();
    return after_bare_fork(wrapped.syscall(call, a, b, c, d, e));
}
