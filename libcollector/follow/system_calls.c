/* Wrappers of `prctl` and `syscall`, through which programs confine themselves, fork, lock their
 * memory or name a thread. */
#include "libcollector/arch/arch.h"
#include "libcollector/follow/fork.h"
#include "libcollector/follow/locked_memory.h"
#include "libcollector/follow/renaming.h"
#include "libcollector/follow/seccomp.h"
#include "libcollector/follow/wrapped.h"

#include ARCH_HEADER(jumping_wrapper.h)
#include ARCH_HEADER(system_call.h)

#include <linux/seccomp.h>

__attribute__((used)) static void *before_prctl(int option, unsigned long mode, const void *filter)
{
    if (option == PR_SET_SECCOMP && mode == SECCOMP_MODE_FILTER)
        seccomp_before_filter(filter);
    else if (option == PR_SET_SECCOMP && mode == SECCOMP_MODE_STRICT)
        seccomp_before_strict_mode();
    return option == PR_SET_NAME ? (void *)rename_by_prctl : (void *)WRAPPED(prctl);
}

static void before_seccomp(unsigned operation, unsigned flags, const void *filter)
{
    if (operation == SECCOMP_SET_MODE_FILTER)
        seccomp_before_filter(filter);
    /* With flags it is only a test, which fails. */
    else if (operation == SECCOMP_SET_MODE_STRICT && !flags && !filter)
        seccomp_before_strict_mode();
}

__attribute__((used)) static void *before_syscall(long call, unsigned long first,
                                                  unsigned long second, const void *third)
{
    if (call == SYS_prctl && (int)first == PR_SET_NAME)
        return (void *)rename_by_system_call;
    if (call == SYS_prctl)
        before_prctl((int)first, second, third);
    else if (call == SYS_seccomp)
        before_seccomp((unsigned)first, (unsigned)second, third);
    else if (call == SYS_mlockall)
        return (void *)lock_all_by_system_call;
    else if (wrapped.syscall &&
             (ARCH_IS_FORK_CALL(call) || (call == SYS_clone && !(first & CLONE_VM) && !second)))
        return (void *)fork_by_system_call;
    return (void *)WRAPPED(syscall);
}

DEFINE_JUMPING_WRAPPER(prctl);
DEFINE_JUMPING_WRAPPER(syscall);
