#include "libcollector/bind/overwrite.h"

#include "experiments/write/syscall.h"

#include <linux/futex.h>
#include <stdint.h>
#include <sys/mman.h>

/* The kernel adds 0 to a word, or says that it cannot. */
static bool is_writable(uintptr_t address)
{
    uintptr_t word = address & -sizeof(uint32_t);
    return EXP_SYSCALL(futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
                       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) != -EFAULT;
}

/* Not memcpy: this is what binds that to libc's. */
static void copy(const void *target, const void *bytes, size_t size)
{
    if (size == sizeof(uintptr_t))
        *(volatile uintptr_t *)target = *(const uintptr_t *)bytes;
    else
        for (size_t i = 0; i < size; i++)
            ((volatile char *)target)[i] = ((const char *)bytes)[i];
}

bool overwrite(const void *target, const void *bytes, size_t size, int protection)
{
    uintptr_t start = exp_page_floor((uintptr_t)target);
    uintptr_t span = exp_page_ceiling((uintptr_t)target + size) - start;
    bool is_protected = !is_writable((uintptr_t)target);
    if (is_protected && EXP_SYSCALL(mprotect, start, span, protection | PROT_WRITE) < 0)
        return false;
    copy(target, bytes, size);
    if (is_protected)
        EXP_SYSCALL(mprotect, start, span, protection);
    return true;
}
