/* System calls without libc's wrappers, which set errno, are cancellation points and may be
 * interposed. Each returns the kernel's result: a negative errno value on failure. */
#pragma once

#include "libcollector/arch/arch.h"

#include ARCH_HEADER(system_call.h)

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXP_SYSCALL_COUNT ARCH_SYSTEM_CALL_COUNT

/* Those that the program's seccomp filter might punish. Only the collector's core defines it. */
extern
    __attribute__((weak, visibility("default"))) bool __collector_refused_calls[EXP_SYSCALL_COUNT];

static inline long exp_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
    const bool *refused = __collector_refused_calls;
    if (refused && refused[number])
        return -EPERM;
    return arch_system_call(number, a, b, c, d, e, f);
}

#define EXP_SYSCALL_PADDED(number, a, b, c, d, e, f, ...) \
    exp_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define EXP_SYSCALL(name, ...) EXP_SYSCALL_PADDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

#define EXP_PAGE_SIZE ARCH_PAGE_SIZE

/* The errno value in a result, or 0. */
static inline int exp_syscall_error(long result)
{
    return result < 0 && result > -4096 ? (int)-result : 0;
}

static inline unsigned long exp_page_floor(unsigned long value)
{
    return value & -EXP_PAGE_SIZE;
}

static inline unsigned long exp_page_ceiling(unsigned long value)
{
    return exp_page_floor(value + EXP_PAGE_SIZE - 1);
}

/* False unless it has read all. */
static inline bool exp_syscall_read_at(long file, void *bytes, size_t size, uint64_t offset)
{
    return EXP_SYSCALL(pread64, file, bytes, size, offset) == (long)size;
}
