#include "libcollector/follow/locked_memory.h"

#include "experiments/write/mapping.h"
#include "experiments/write/syscall.h"
#include "libcollector/core/memory.h"
#include "libcollector/core/process.h"
#include "libcollector/follow/mappings.h"
#include "libcollector/follow/wrapped.h"

#include <errno.h>
#include <sys/resource.h>

void *__collector_unlocked_page;

static void unlock_if_ours(const struct mapping *mapping, void *unused)
{
    (void)unused;
    if (mapping->is_ours)
        EXP_SYSCALL(munlock, mapping->start, mapping->size);
}

static void add_unless_ours(const struct mapping *mapping, void *total)
{
    *(size_t *)total += mapping->is_ours ? 0 : mapping->size;
}

/* Like mlockall, it passes over pages that cannot be brought in. */
static void lock_unless_ours(const struct mapping *mapping, void *flags)
{
    if (mapping->is_ours)
        return;
    if (*(int *)flags & MCL_ONFAULT)
        EXP_SYSCALL(mlock2, mapping->start, mapping->size, MLOCK_ONFAULT);
    else
        EXP_SYSCALL(mlock, mapping->start, mapping->size);
}

/* The kernel holds the whole address space against the limit, ours included. Returns whether the
 * program's own part is within it, and has been locked. */
static bool lock_one_by_one(int flags)
{
    size_t total = 0;
    struct rlimit limit = {0, 0};
    EXP_SYSCALL(getrlimit, RLIMIT_MEMLOCK, &limit);
    if (!mappings_each(add_unless_ours, &total) || total > limit.rlim_cur)
        return false;
    /* First, so that what other threads map meanwhile is not missed. */
    if (flags & MCL_FUTURE)
        EXP_SYSCALL(mlockall, flags & ~MCL_CURRENT);
    else if (exp_new_mappings_are_locked())
        EXP_SYSCALL(munlockall); /* the only other way to end an earlier MCL_FUTURE */
    return mappings_each(lock_unless_ours, &flags);
}

static int lock_all(int flags, int (*real)(int flags))
{
    if (!process.tree)
        return real(flags);
    if ((flags & MCL_FUTURE) && !exp_new_mappings_are_locked())
        __atomic_store_n(&__collector_unlocked_page, memory_map(EXP_PAGE_SIZE), __ATOMIC_RELEASE);
    int saved_errno = errno;
    if (real(flags) == 0) {
        /* This one first: the list is read through a mapping that derives from it. */
        if (exp_new_mappings_are_locked())
            EXP_SYSCALL(munlock, __collector_unlocked_page, EXP_PAGE_SIZE);
        if (flags & MCL_CURRENT)
            mappings_each(unlock_if_ours, NULL);
        return 0;
    }
    if (errno != ENOMEM || !lock_one_by_one(flags))
        return -1;
    errno = saved_errno;
    return 0;
}

HEAPLEDGER_EXPORT int mlockall(int flags)
{
    process_ensure_started();
    return lock_all(flags, wrapped.mlockall);
}

static int real_system_call(int flags)
{
    return (int)wrapped.syscall(SYS_mlockall, flags);
}

long lock_all_by_system_call(long call, int flags)
{
    (void)call;
    process_ensure_started();
    return lock_all(flags, real_system_call);
}
