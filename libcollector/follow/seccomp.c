#include "libcollector/follow/seccomp.h"

#include "experiments/write/syscall.h"
#include "libcollector/core/events.h"
#include "libcollector/core/process.h"
#include "libcollector/follow/privileges.h"
#include "libcollector/follow/seccomp_filter.h"

#include <errno.h>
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

void seccomp_before_filter(const struct sock_fprog *filter)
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
void seccomp_before_strict_mode(void)
{
    if (process_ensure_started() == PROCESS_RECORDING && !process_is_borrowed())
        process_wrote(EPERM);
    memset(__collector_refused_calls, true, sizeof __collector_refused_calls);
}
