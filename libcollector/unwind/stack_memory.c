#include "libcollector/unwind/stack_memory.h"

#include "experiments/write/syscall.h"

#include ARCH_HEADER(threads.h)

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>

extern void *__libc_stack_end;

enum { STACK_ALIGNMENT = 16 };

/* Not by pthread_getattr_np, which allocates and locks. */
void stack_bounds_init(struct stack_bounds *bounds)
{
    uintptr_t self = (uintptr_t)pthread_self(), top = (uintptr_t)__libc_stack_end + STACK_ALIGNMENT;
    uintptr_t start = arch_stack_block_start((const uint64_t *)self, self);
    *bounds = start ? (struct stack_bounds){start, self, start}
                    : (struct stack_bounds){exp_page_floor(top - STACK_ALIGNMENT), top, 0};
}

bool stack_bounds_hold(struct stack_bounds *bounds, uintptr_t sp)
{
    if (sp >= bounds->low)
        return sp <= bounds->high;
    if (sp < bounds->growth_floor)
        return false;
    /* The kernel keeps a gap below the first stack, and msync fails on a range with a gap. */
    uintptr_t page = exp_page_floor(sp);
    if (EXP_SYSCALL(msync, page, bounds->low - page, MS_ASYNC) < 0) {
        bounds->growth_floor = page + EXP_PAGE_SIZE;
        return false;
    }
    bounds->low = page;
    return true;
}

bool stack_is_process_entry(uintptr_t sp)
{
    return (uintptr_t)__libc_stack_end - sp <= STACK_ALIGNMENT;
}

/* The kernel reads the signal set before it rejects the invalid action. */
static bool is_readable(uintptr_t address)
{
    return address && EXP_SYSCALL(rt_sigprocmask, -1, address, 0, sizeof address) == -EINVAL;
}

bool stack_memory_read(struct stack_memory *memory, uintptr_t address, uintptr_t *value)
{
    if (address % sizeof *value)
        return false;
    if ((address < memory->bounds->low || address >= memory->bounds->high) &&
        exp_page_floor(address) != memory->readable_page) {
        if (!is_readable(address))
            return false;
        memory->readable_page = exp_page_floor(address);
    }
    *value = *(const uintptr_t *)address;
    return true;
}

static bool is_copied(const struct stack_memory *memory, uintptr_t address, size_t size)
{
    return memory->copied_size >= size &&
           address - memory->copied_from <= memory->copied_size - size;
}

bool stack_memory_copy(struct stack_memory *memory, uintptr_t address, void *bytes, size_t size)
{
    if (!is_copied(memory, address, size)) {
        struct iovec to = {memory->copied, sizeof memory->copied};
        struct iovec from = {(void *)address, sizeof memory->copied};
        long self = EXP_SYSCALL(gettid);
        long copied = EXP_SYSCALL(process_vm_readv, self, &to, 1, &from, 1, 0);
        memory->copied_from = address;
        memory->copied_size = copied > 0 ? (uintptr_t)copied : 0;
        if (!is_copied(memory, address, size))
            return false;
    }
    memcpy(bytes, memory->copied + (address - memory->copied_from), size);
    return true;
}
