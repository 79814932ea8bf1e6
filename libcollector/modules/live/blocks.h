/* The live blocks by address. Hook-safe; only growth takes a lock.
 *
 * Each megabyte of addresses belongs to a shard, so that threads with arenas of their own write to
 * different cache lines. A shard is a series of ever larger tables, and a block may lie in its
 * bucket of any of them: so no block ever moves. Sixteen-bit tags, kept behind a table's slots, let
 * two vector comparisons search a bucket. */
#pragma once

#include "libcollector/arch/arch.h"
#include "libcollector/modules/live/state.h"

#include ARCH_HEADER(vector.h)

enum { SHARD_BITS = 10, REGION_BITS = 20, TABLES_PER_SHARD = 15, BUCKET_SLOTS = 16 };

/* The address of a table's tags, plus 64 less the logarithm of its number of buckets. */
typedef uintptr_t table_reference;
enum { TABLE_SHIFT_MASK = 63 };

struct shard {
    table_reference tables[TABLES_PER_SHARD + 1]; /* ended by 0 */
};
extern HIDDEN struct shard block_shards[1 << SHARD_BITS];

struct block_key {
    uint64_t address, hash;
    struct shard *shard;
    uint32_t space; /* EXP_STATS_SEGMENT or 0: a block may start where its segment does */
    uint16_t tag;   /* not 0 */
};

/* A slot and its tag. */
struct block_spot {
    struct exp_stats_block *slot;
    uint16_t *tag;
};

ALWAYS_INLINE struct block_key block_key(uint64_t address, uint32_t space)
{
    uint64_t hash = address * GOLDEN_RATIO;
    size_t shard = (address >> REGION_BITS) * GOLDEN_RATIO >> (64 - SHARD_BITS);
    return (struct block_key){address, hash, &block_shards[shard], space,
                              (uint16_t)(hash >> 28 | 1)};
}

ALWAYS_INLINE table_reference shard_table(const struct shard *shard, size_t index)
{
    return __atomic_load_n(&shard->tables[index], __ATOMIC_ACQUIRE);
}

ALWAYS_INLINE uint16_t *table_tags(table_reference table)
{
    return (uint16_t *)(table & ~(uintptr_t)TABLE_SHIFT_MASK);
}

ALWAYS_INLINE unsigned table_bucket_bits(table_reference table)
{
    return -table & TABLE_SHIFT_MASK;
}

ALWAYS_INLINE size_t table_capacity(table_reference table)
{
    return (size_t)BUCKET_SLOTS << table_bucket_bits(table);
}

ALWAYS_INLINE struct exp_stats_block *table_slots(table_reference table)
{
    return (struct exp_stats_block *)table_tags(table) - table_capacity(table);
}

ALWAYS_INLINE size_t bucket_start(table_reference table, uint64_t hash)
{
    return (hash >> (table & TABLE_SHIFT_MASK)) * BUCKET_SLOTS;
}

/* A bit for each slot of the bucket that has this tag; 0 is the tag of an empty slot. */
ALWAYS_INLINE unsigned bucket_matches(table_reference table, uint64_t hash, uint16_t tag)
{
    return arch_match_16(table_tags(table) + bucket_start(table, hash), tag);
}

ALWAYS_INLINE struct block_spot first_match(table_reference table, uint64_t hash, unsigned matches)
{
    size_t index = bucket_start(table, hash) + (size_t)__builtin_ctz(matches);
    return (struct block_spot){table_slots(table) + index, table_tags(table) + index};
}

/* Copies a slot, and tells whether it holds the block. */
ALWAYS_INLINE bool spot_holds(struct block_spot spot, const struct block_key *key,
                              struct exp_stats_block *block)
{
    uint64_t time = exp_stats_load(&spot.slot->time);
    *block = *spot.slot;
    block->time = time;
    return time && block->address == key->address &&
           (block->flags & EXP_STATS_SEGMENT) == key->space;
}

/* Looks at every slot with the block's tag. The spot's slot is NULL if it is not there. */
struct block_spot blocks_search(uint64_t address, uint32_t space, struct exp_stats_block *block);

/* The same, but first tries the newest table with the tag, without a branch that depends on it. */
ALWAYS_INLINE struct block_spot blocks_find(const struct block_key *key,
                                            struct exp_stats_block *block)
{
    table_reference holder = 0, table;
    for (size_t i = 0; (table = shard_table(key->shard, i)); i++)
        holder = bucket_matches(table, key->hash, key->tag) ? table : holder;
    unsigned matches = likely(holder) ? bucket_matches(holder, key->hash, key->tag) : 0;
    if (likely(matches)) {
        struct block_spot spot = first_match(holder, key->hash, matches);
        if (likely(spot_holds(spot, key, block)))
            return spot;
    }
    struct exp_stats_block found = {0};
    struct block_spot spot = blocks_search(key->address, key->space, &found);
    *block = found;
    return spot;
}

/* For a block that the allocator has not got back yet, so that no other thread looks for it. */
ALWAYS_INLINE void blocks_remove(struct block_spot spot)
{
    __atomic_store_n(&spot.slot->time, 0, __ATOMIC_RELAXED);
    __atomic_store_n(spot.tag, 0, __ATOMIC_RELEASE);
}

/* False if another thread has removed that block first. */
ALWAYS_INLINE bool blocks_remove_contested(struct block_spot spot, uint64_t time)
{
    if (!__atomic_compare_exchange_n(&spot.slot->time, &time, 0, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_RELAXED))
        return false;
    __atomic_store_n(spot.tag, 0, __ATOMIC_RELEASE);
    return true;
}

/* The newest table with room for the block, or 0; and whether it may be there already. */
ALWAYS_INLINE table_reference blocks_survey(const struct block_key *key, bool *may_be_there)
{
    table_reference roomy = 0, table;
    unsigned matches = 0;
    for (size_t i = 0; (table = shard_table(key->shard, i)); i++) {
        matches |= bucket_matches(table, key->hash, key->tag);
        roomy = bucket_matches(table, key->hash, 0) ? table : roomy;
    }
    *may_be_there = matches;
    return roomy;
}

/* False if other threads have taken the room. */
ALWAYS_INLINE bool blocks_put(table_reference table, const struct block_key *key,
                              struct exp_stats_block block)
{
    unsigned vacancies = bucket_matches(table, key->hash, 0);
    if (unlikely(!vacancies))
        return false;
    struct block_spot spot = first_match(table, key->hash, vacancies);
    uint16_t empty = 0;
    if (!__atomic_compare_exchange_n(spot.tag, &empty, key->tag, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_RELAXED))
        return false;
    spot.slot->address = block.address;
    spot.slot->size = block.size;
    spot.slot->stack = block.stack;
    spot.slot->flags = block.flags;
    spot.slot->bytes_until = block.bytes_until;
    __atomic_store_n(&spot.slot->time, block.time, __ATOMIC_RELEASE);
    return true;
}

/* Adds a block that is not there, and tables if need be. False when out of memory. */
bool blocks_add(struct exp_stats_block block);

void blocks_each(uint64_t stack, void (*visit)(const struct exp_stats_block *block, void *context),
                 void *context);

/* In a forked child. */
void blocks_detach(void);
