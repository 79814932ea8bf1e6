/* Wrappers of the calls that install a seccomp filter. From then on the profiler leaves out the
 * system calls that the filter might punish, and records for as long as it can without them. */
#include "libcollector/core/seccomp.h"

#include "experiments/write/syscall.h"
#include "libcollector/core/events.h"
#include "libcollector/core/next.h"
#include "libcollector/core/privileges.h"
#include "libcollector/core/seccomp_filter.h"
#include "libcollector/core/startup.h"
#include "libcollector/include/jumping_wrapper_x86_64.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <string.h>

bool __collector_refused_calls[EXP_SYSCALL_COUNT];

bool seccomp_can_kill(void)
{
    return memchr(__collector_refused_calls, true, sizeof __collector_refused_calls);
}

static void refuse(const bool *calls)
{
    for (size_t call = 0; call < EXP_SYSCALL_COUNT; call++)
        __collector_refused_calls[call] |= calls[call];
}

static void before_filter(const struct sock_fprog *filter)
{
    /* Libraries test for seccomp by passing no filter. */
    if (!filter || !filter->filter)
        return;
    privileges_prepare_for_confinement();
    bool punished[EXP_SYSCALL_COUNT];
    uint64_t mask = process_lock();
    for (uint32_t call = 0; call < EXP_SYSCALL_COUNT; call++)
        punished[call] = !seccomp_filter_tolerates(filter, call);
    process_unlock(mask);
    if (!process_is_borrowed())
        events_note("seccomp", "the program installed a seccomp filter; if that forbids system "
                               "calls that the profiler needs, the recording stops early");
    refuse(punished);
}

/* The strict mode takes away the clock too. */
static void before_strict_mode(void)
{
    if (startup_ensure() == PROCESS_RECORDING && !process_is_borrowed())
        process_wrote(EPERM);
    memset(__collector_refused_calls, true, sizeof __collector_refused_calls);
}

static void before_mode(unsigned long mode, const struct sock_fprog *filter)
{
    if (mode == SECCOMP_MODE_FILTER)
        before_filter(filter);
    else if (mode == SECCOMP_MODE_STRICT)
        before_strict_mode();
}

/* Allocators call these two as they start, which is no time to start the collector. */
#define NEXT(name) (next.name ? (void *)next.name : dlsym(RTLD_NEXT, #name))

__attribute__((used)) static void *before_prctl(int option, unsigned long mode, const void *filter)
{
    if (option == PR_SET_SECCOMP)
        before_mode(mode, filter);
    return NEXT(prctl);
}

__attribute__((used)) static void *before_syscall(long call, int first, unsigned second,
                                                  const void *filter)
{
    if (call == SYS_prctl)
        before_prctl(first, second, filter);
    else if (call == SYS_seccomp && first == SECCOMP_SET_MODE_FILTER)
        before_filter(filter);
    /* With flags it is only a test, which fails. */
    else if (call == SYS_seccomp && first == SECCOMP_SET_MODE_STRICT && !second && !filter)
        before_strict_mode();
    return NEXT(syscall);
}

DEFINE_JUMPING_WRAPPER(prctl);
DEFINE_JUMPING_WRAPPER(syscall);
