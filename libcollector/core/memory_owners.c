#include "libcollector/core/memory_owners.h"

#include "libcollector/core/memory.h"

#include <sys/param.h>

static void *directory;
static uint64_t break_start = UINT64_MAX, break_end;

/* NULL if there is none and none is wanted, or when out of memory. */
static void *table_at(void **slot, size_t size, bool wanted)
{
    void *table = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
    void *fresh = !table && wanted ? memory_map(size) : NULL;
    if (!fresh)
        return table;
    if (__atomic_compare_exchange_n(slot, &table, fresh, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return fresh;
    memory_unmap(fresh, size);
    return table;
}

static void mark_in_leaf(uint64_t *leaf, uint64_t page, uint64_t end, bool is_allocators)
{
    for (uint64_t count; page < end; page += count) {
        count = MIN(end - page, 64 - page % 64);
        uint64_t *word = &leaf[page % EXP_PAGE_MAP_LEAF_PAGES / 64];
        uint64_t bits = UINT64_MAX >> (64 - count) << page % 64;
        if (is_allocators)
            __atomic_fetch_or(word, bits, __ATOMIC_RELAXED);
        else if (__atomic_load_n(word, __ATOMIC_RELAXED) & bits)
            __atomic_fetch_and(word, ~bits, __ATOMIC_RELAXED);
    }
}

static void mark(uint64_t start, uint64_t size, bool is_allocators)
{
    void **leaves = table_at(&directory, EXP_PAGE_MAP_LEAVES * sizeof *leaves, is_allocators);
    uint64_t page = start >> EXP_PAGE_MAP_SHIFT;
    uint64_t end = MIN(((start + size - 1) >> EXP_PAGE_MAP_SHIFT) + 1,
                       EXP_PAGE_MAP_LEAVES * EXP_PAGE_MAP_LEAF_PAGES);
    for (uint64_t next; leaves && page < end; page = next) {
        next = MIN(end, roundup(page + 1, EXP_PAGE_MAP_LEAF_PAGES));
        uint64_t *leaf = table_at(&leaves[page / EXP_PAGE_MAP_LEAF_PAGES],
                                  EXP_PAGE_MAP_LEAF_PAGES / 8, is_allocators);
        if (leaf)
            mark_in_leaf(leaf, page, next, is_allocators);
    }
}

void memory_owners_note(const void *start, size_t size, enum heapledger_owner owner)
{
    /* The break is not for several threads at once, so its bounds need no lock. */
    if (size && owner == HEAPLEDGER_PROGRAMS_BREAK) {
        break_start = MIN(break_start, (uintptr_t)start);
        break_end = MAX(break_end, (uintptr_t)start + size);
    } else if (size) {
        mark((uintptr_t)start, size, owner == HEAPLEDGER_ALLOCATORS);
    }
}

void memory_owners_describe(struct exp_scan_request *request)
{
    request->page_map = (uintptr_t)__atomic_load_n(&directory, __ATOMIC_ACQUIRE);
    request->own_break_start = MIN(break_start, break_end);
    request->own_break_end = break_end;
}
