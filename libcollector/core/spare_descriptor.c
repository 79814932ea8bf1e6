#include "libcollector/core/spare_descriptor.h"

#include "experiments/write/syscall.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/process.h"

#include <errno.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { HELPER_STACK_SIZE = 32 * 1024 };

struct job {
    int (*task)(void);
    int result;
};

static int helper(void *argument)
{
    struct job *job = argument;
    struct rlimit limit = {0, 0};
    EXP_SYSCALL(getrlimit, RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    EXP_SYSCALL(setrlimit, RLIMIT_NOFILE, &limit);
    EXP_SYSCALL(close, 0);
    job->result = job->task();
    return 0;
}

int run_with_descriptor(int (*task)(void))
{
    struct job job = {task, task()};
    char *stack = job.result == EMFILE ? memory_map(HELPER_STACK_SIZE) : NULL;
    if (!stack)
        return job.result;
    /* The lock keeps signals from the helper. It sends none at its exit, so nobody else sees it. */
    uint64_t mask = process_lock();
    int child = clone(helper, stack + HELPER_STACK_SIZE, CLONE_VM | CLONE_VFORK, &job);
    if (child > 0)
        EXP_SYSCALL(wait4, child, 0, __WCLONE);
    process_unlock(mask);
    memory_unmap(stack, HELPER_STACK_SIZE);
    return job.result;
}
