/* The live blocks of one address space, by address. Starts zeroed. */
#pragma once

#include "experiments/base/id_map.h"

#include <stdbool.h>

enum { COHORT_BITS = 26 };

struct block {
    uint64_t address; /* 0: the slot is empty */
    uint64_t size;
    uint32_t origin : 30; /* among those of its process */
    uint32_t family : 2;  /* of the call that allocated it */
    uint32_t cohort : COHORT_BITS;
    uint32_t reach : 3;
    uint32_t hidden : 1;   /* by the selection: known, but in no account */
    uint32_t is_early : 1; /* hidden only by the start of the window */
    uint32_t sampled : 1;
};

struct live_table {
    struct block *slots;
    size_t mask; /* the number of slots, less 1 */
    size_t room; /* blocks that it takes before it must grow */
};

void live_table_grow(struct live_table *table);
void live_table_clear(struct live_table *table);

/* Always inlined: gcc drops a call to a function that only prefetches. */
static inline __attribute__((always_inline)) void
live_table_prefetch(const struct live_table *table, uint64_t address)
{
    enum { CACHE_LINE = 64 };
    uintptr_t home =
        (uintptr_t)table->slots + (id_hash(address) & table->mask) * sizeof(struct block);
    __builtin_prefetch((const void *)home, 1);
    __builtin_prefetch((const void *)(home + CACHE_LINE), 1);
}

/* The block at `address`, or the empty slot where it belongs. The table must have slots. */
static inline struct block *live_table_slot(const struct live_table *table, uint64_t address)
{
    size_t index = id_hash(address) & table->mask;
    while (table->slots[index].address != address && table->slots[index].address)
        index = (index + 1) & table->mask;
    return &table->slots[index];
}

/* NULL if there is none. */
static inline struct block *live_table_find(const struct live_table *table, uint64_t address)
{
    struct block *slot = table->slots ? live_table_slot(table, address) : NULL;
    return slot && slot->address ? slot : NULL;
}

/* Like live_table_slot, but the caller fills an empty slot. */
static inline struct block *live_table_claim(struct live_table *table, uint64_t address)
{
    if (__builtin_expect(table->room == 0, 0))
        live_table_grow(table);
    struct block *slot = live_table_slot(table, address);
    table->room -= !slot->address;
    return slot;
}

/* Moves the block at `address` to `block`; false if there is none. */
static inline bool live_table_take(struct live_table *table, uint64_t address, struct block *block)
{
    struct block *slots = table->slots, *found = live_table_find(table, address);
    if (!found)
        return false;
    *block = *found;
    size_t mask = table->mask, hole = (size_t)(found - slots);
    for (size_t i = (hole + 1) & mask; slots[i].address; i = (i + 1) & mask) {
        if (((i - id_hash(slots[i].address)) & mask) >= ((i - hole) & mask)) {
            slots[hole] = slots[i];
            hole = i;
        }
    }
    slots[hole].address = 0;
    table->room++;
    return true;
}
