#include "libcollector/core/memory.h"

#include "experiments/write/mapping.h"
#include "experiments/write/syscall.h"

#include <sys/mman.h>

enum { SLAB_SIZE = 128 * 1024, LARGEST_IN_SLAB = SLAB_SIZE / 4, ALIGNMENT = 16 };

/* One pointer, so that a child forked at any moment finds a consistent state. */
static struct slab {
    _Alignas(ALIGNMENT) size_t used;
} * slab;

void *memory_map(size_t size)
{
    long start = exp_map_private(NULL, size);
    return exp_syscall_error(start) ? NULL : (void *)start;
}

void memory_unmap(void *start, size_t size)
{
    EXP_SYSCALL(munmap, start, size);
}

void memory_retire(void *start, size_t size)
{
    EXP_SYSCALL(madvise, start, size, MADV_DONTNEED);
}

void memory_give_back(void *kept, size_t size)
{
    if (kept && size > LARGEST_IN_SLAB)
        memory_unmap(kept, size);
}

void *memory_keep(size_t size)
{
    if (size > LARGEST_IN_SLAB)
        return memory_map(size);
    size = (size + ALIGNMENT - 1) & -(size_t)ALIGNMENT;
    if (!slab || slab->used + size > SLAB_SIZE - sizeof *slab) {
        struct slab *fresh = memory_map(SLAB_SIZE);
        if (!fresh)
            return NULL;
        slab = fresh;
    }
    char *block = (char *)(slab + 1) + slab->used;
    __atomic_store_n(&slab->used, slab->used + size, __ATOMIC_SEQ_CST);
    return block;
}
