#include "libcollector/follow/renaming.h"

#include "libcollector/core/lanes.h"
#include "libcollector/follow/wrapped.h"

#include <heapledger/module.h>

/* The kernel's id of a thread's clock is the thread's id, inverted, above three bits of kind. */
static uint32_t id_of(pthread_t thread)
{
    clockid_t clock;
    return pthread_getcpuclockid(thread, &clock) == 0 ? ~(uint32_t)clock >> 3 : 0;
}

HEAPLEDGER_EXPORT int pthread_setname_np(pthread_t thread, const char *name)
{
    /* First: a detached thread may be gone as soon as it has its name. */
    uint32_t other = thread == pthread_self() ? 0 : id_of(thread);
    int error = WRAPPED(pthread_setname_np)(thread, name);
    if (!error && thread == pthread_self())
        lane_rename_thread(name);
    else if (!error && other)
        lane_rename_other_thread(other, name);
    return error;
}

int rename_by_prctl(int option, const char *name, long c, long d, long e)
{
    int result = WRAPPED(prctl)(option, name, c, d, e);
    if (result == 0)
        lane_rename_thread(name);
    return result;
}

long rename_by_system_call(long call, long option, const char *name, long c, long d, long e)
{
    long result = WRAPPED(syscall)(call, option, name, c, d, e);
    if (result == 0)
        lane_rename_thread(name);
    return result;
}
