/* A counter that one thread sleeps on, and that any thread or process raises to wake it. */
#pragma once

#include "libcollector/collect/units.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static inline uint32_t doorbell_read(const uint32_t *bell)
{
    return __atomic_load_n(bell, __ATOMIC_ACQUIRE);
}

static inline void doorbell_wake(uint32_t *bell)
{
    syscall(SYS_futex, bell, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static inline void doorbell_ring(uint32_t *bell)
{
    __atomic_add_fetch(bell, 1, __ATOMIC_SEQ_CST);
    doorbell_wake(bell);
}

/* Returns at once if it has rung since `seen` was read. */
static inline void doorbell_wait(uint32_t *bell, uint32_t seen, uint64_t nanoseconds)
{
    struct timespec limit = {(time_t)(nanoseconds / SECOND), (long)(nanoseconds % SECOND)};
    syscall(SYS_futex, bell, FUTEX_WAIT, seen, &limit, NULL, 0);
}
