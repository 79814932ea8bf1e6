/* Keeps a kind of work within a share of the processor's time. */
#pragma once

#include "libcollector/collect/units.h"

#include <sys/param.h>
#include <time.h>

struct allowance {
    uint64_t one_in;
    uint64_t burst;      /* processor time that may be used at once */
    uint64_t paid_until; /* when all that was used has been earned */
};

/* The calling thread's. */
static inline uint64_t processor_time(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
}

/* When the work may go on. */
static inline uint64_t allowed_from(const struct allowance *allowance)
{
    uint64_t credit = allowance->burst * allowance->one_in;
    return allowance->paid_until > credit ? allowance->paid_until - credit : 0;
}

static inline void allowance_pay(struct allowance *allowance, uint64_t now, uint64_t used)
{
    allowance->paid_until = MAX(allowance->paid_until, now) + used * allowance->one_in;
}
