#include "libcollector/core/memory.h"

#include "experiments/write/mapping.h"
#include "experiments/write/syscall.h"

#include <stdint.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { SLAB_SIZE = 128 * 1024, LARGEST_IN_SLAB = SLAB_SIZE / 4, ALIGNMENT = 16 };

/* One pointer, so that a child forked at any moment finds a consistent state. */
static struct slab {
    _Alignas(ALIGNMENT) size_t used;
} * slab;

/* Small mappings are cut from a reserve, so that those of many threads lie side by side and the
 * kernel counts them as one. It is a share of what they take already, so it wastes little. */
enum { LARGEST_FROM_RESERVE = 1024 * 1024, RESERVE_SHARE = 4, LARGEST_RESERVE = 128 * 1024 * 1024 };
enum { PAGE_COUNT_BITS = 16 };
_Static_assert(LARGEST_RESERVE / EXP_PAGE_SIZE < 1 << PAGE_COUNT_BITS, "the count fits");

/* One word, so that it needs no lock: the number of its first page, and below that their count. */
static uint64_t reserve;
static size_t small_bytes; /* in use */

static uint64_t reserve_of(char *start, size_t size)
{
    return (uintptr_t)start / EXP_PAGE_SIZE << PAGE_COUNT_BITS | size / EXP_PAGE_SIZE;
}

static char *start_of(uint64_t pages)
{
    return (char *)((pages >> PAGE_COUNT_BITS) * EXP_PAGE_SIZE);
}

static size_t size_of(uint64_t pages)
{
    return pages % (1 << PAGE_COUNT_BITS) * EXP_PAGE_SIZE;
}

static char *map_apart(size_t size)
{
    long start = exp_map_private(NULL, size);
    return exp_syscall_error(start) ? NULL : (char *)start;
}

static char *cut_from_reserve(size_t size)
{
    uint64_t pages = __atomic_load_n(&reserve, __ATOMIC_ACQUIRE);
    while (size_of(pages) >= size)
        if (__atomic_compare_exchange_n(&reserve, &pages,
                                        reserve_of(start_of(pages) + size, size_of(pages) - size),
                                        false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return start_of(pages);
    return NULL;
}

static char *map_with_new_reserve(size_t size)
{
    size_t share = __atomic_load_n(&small_bytes, __ATOMIC_RELAXED) / RESERVE_SHARE;
    size_t more = exp_page_floor(MIN(share, LARGEST_RESERVE));
    char *start = more >= size ? map_apart(size + more) : NULL;
    if (!start)
        return map_apart(size);
    /* A huge page would bring in what quiet threads never touch. */
    EXP_SYSCALL(madvise, start, size + more, MADV_NOHUGEPAGE);
    uint64_t rest = __atomic_exchange_n(&reserve, reserve_of(start + size, more), __ATOMIC_ACQ_REL);
    if (size_of(rest))
        EXP_SYSCALL(munmap, start_of(rest), size_of(rest));
    return start;
}

void *memory_map(size_t size)
{
    if (size == 0 || size > LARGEST_FROM_RESERVE)
        return map_apart(size);
    size = exp_page_ceiling(size);
    char *start = cut_from_reserve(size);
    if (start || (start = map_with_new_reserve(size)))
        __atomic_add_fetch(&small_bytes, size, __ATOMIC_RELAXED);
    return start;
}

void memory_unmap(void *start, size_t size)
{
    if (start && EXP_SYSCALL(munmap, start, size) == 0 && size <= LARGEST_FROM_RESERVE)
        __atomic_sub_fetch(&small_bytes, exp_page_ceiling(size), __ATOMIC_RELAXED);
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
