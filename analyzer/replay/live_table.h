/* The live blocks of one address space, by address. Starts zeroed. */
#pragma once

#include "experiments/base/id_map.h"
#include "experiments/format/packet.h"

#include <stdbool.h>

enum { COHORT_BITS = 26, FEWEST_SLOTS = 64, LARGE_TABLE_SLOTS = 1 << 17 };

struct block {
    uint64_t address; /* 0: the slot is empty */
    uint64_t size;
    uint64_t origin : 30; /* among those of its process */
    uint64_t family : 2;  /* of the call that allocated it */
    uint64_t cohort : COHORT_BITS;
    uint64_t reach : 3;
    uint64_t hidden : 1;   /* by the selection: known, but in no account */
    uint64_t is_early : 1; /* hidden only by the start of the window */
    uint64_t sampled : 1;
};

struct live_table {
    struct block *slots;
    size_t mask; /* the number of slots, less 1 */
    size_t room; /* blocks that it takes before it must grow */
    /* If it `has_tags`, which is set while it is empty: one for each slot. See model_event. */
    uint32_t *tags;
    bool has_tags;
};

void live_table_grow(struct live_table *table);
void live_table_clear(struct live_table *table);

/* Always inlined: gcc drops a call to a function that only prefetches. */
static inline __attribute__((always_inline)) void
live_table_prefetch(const struct live_table *table, uint64_t address)
{
    enum { CACHE_LINE = 64 };
    size_t index = id_hash(address) & table->mask;
    uintptr_t home = (uintptr_t)table->slots + index * sizeof(struct block);
    __builtin_prefetch((const void *)home, 1);
    __builtin_prefetch((const void *)(home + CACHE_LINE), 1);
    if (table->tags)
        __builtin_prefetch(&table->tags[index], 1);
}

/* For a loop over packets. A small table is in the cache already. */
static inline __attribute__((always_inline)) void
live_table_look_ahead(const struct live_table *table, const Heap_packet *packet,
                      const Heap_packet *end)
{
    enum { PACKETS_AHEAD = 12 };
    __builtin_prefetch((const void *)((uintptr_t)packet + 3 * PACKETS_AHEAD * sizeof *packet));
    if (table->mask >= LARGE_TABLE_SLOTS - 1 && end - packet > PACKETS_AHEAD)
        live_table_prefetch(table, packet[PACKETS_AHEAD].address);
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

/* Goes through the blocks of a table that does not change meanwhile. Start with `table` set. */
struct live_walk {
    const struct live_table *table;
    size_t next;       /* slot */
    uint64_t occupied; /* a bit for each of the slots before it that is still to come */
};

/* NULL at the end. It looks at many slots at once, since a branch for each would be mispredicted.
 */
static inline struct block *live_walk_next(struct live_walk *walk)
{
    struct block *slots = walk->table->slots;
    for (; !walk->occupied; walk->next += FEWEST_SLOTS) {
        if (!slots || walk->next > walk->table->mask)
            return NULL;
        for (size_t i = 0; i < FEWEST_SLOTS; i++)
            walk->occupied |= (uint64_t)(slots[walk->next + i].address != 0) << i;
    }
    size_t bit = (size_t)__builtin_ctzll(walk->occupied);
    walk->occupied &= walk->occupied - 1;
    return &slots[walk->next - FEWEST_SLOTS + bit];
}

/* Other blocks may move. */
static inline void live_table_remove(struct live_table *table, const struct block *block)
{
    struct block *slots = table->slots;
    size_t mask = table->mask, hole = (size_t)(block - slots);
    for (size_t i = (hole + 1) & mask; slots[i].address; i = (i + 1) & mask) {
        if (((i - id_hash(slots[i].address)) & mask) >= ((i - hole) & mask)) {
            slots[hole] = slots[i];
            if (table->tags)
                table->tags[hole] = table->tags[i];
            hole = i;
        }
    }
    slots[hole].address = 0;
    table->room++;
}
