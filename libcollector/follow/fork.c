#include "libcollector/follow/fork.h"

#include "libcollector/core/lanes.h"
#include "libcollector/core/process.h"
#include "libcollector/follow/lineage.h"
#include "libcollector/follow/wrapped.h"
#include "libcollector/include/thread_state.h"

#include <pthread.h>
#include <string.h>

enum { MAX_HOOKS = 8 };

static void (*hooks[MAX_HOOKS])(void);
static size_t hook_count;

static uint32_t fork_count;
/* Set while this thread forks. */
static __thread union THREAD_STATE(uint32_t number_of_fork;) thread;

int fork_add_hook(void (*hook)(void))
{
    if (hook_count == MAX_HOOKS)
        return -1;
    hooks[hook_count++] = hook;
    return 0;
}

uint32_t fork_take_number(void)
{
    uint32_t number = thread.number_of_fork;
    thread.number_of_fork = fork_count = 0;
    return number;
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
        lanes_detach();
        for (size_t i = 0; i < hook_count; i++)
            hooks[i]();
    }
    process_unlock(mask);
    return true;
}

static void before_fork(void)
{
    process_ensure_started();
    thread.number_of_fork = __atomic_add_fetch(&fork_count, 1, __ATOMIC_RELAXED);
}

static void after_fork_in_parent(void)
{
    thread.number_of_fork = 0;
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

/* These two run no fork handlers. */

HEAPLEDGER_EXPORT pid_t _Fork(void)
{
    process_ensure_started();
    pid_t child = wrapped._Fork();
    if (child == 0)
        leave_interrupted_hook();
    return child;
}

long fork_by_system_call(long call, long a, long b, long c, long d, long e)
{
    long child = wrapped.syscall(call, a, b, c, d, e);
    if (child == 0)
        leave_interrupted_hook();
    return child;
}
