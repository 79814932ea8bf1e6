#include "libcollector/modules/live/blocks.h"

#include "libcollector/modules/live/store.h"

struct shard block_shards[1 << SHARD_BITS];
#define SHARD_COUNT (sizeof block_shards / sizeof *block_shards)

struct block_spot blocks_search(uint64_t address, uint32_t space, struct exp_stats_block *block)
{
    struct block_key key = block_key(address, space);
    table_reference table;
    for (size_t i = 0; (table = shard_table(key.shard, i)); i++) {
        for (unsigned matches = bucket_matches(table, key.hash, key.tag); matches;
             matches &= matches - 1) {
            struct block_spot spot = first_match(table, key.hash, matches);
            if (spot_holds(spot, &key, block))
                return spot;
        }
    }
    return (struct block_spot){0};
}

/* Small tables quadruple, which keeps searches short; large ones double, which wastes less. */
static unsigned bucket_bits(size_t index)
{
    return (unsigned)(index < 4 ? 2 * index + 2 : index + 5);
}

static bool add_table(struct shard *shard, size_t index)
{
    size_t capacity = (size_t)BUCKET_SLOTS << bucket_bits(index);
    uint64_t offset;
    struct exp_stats_block_table *table =
        store_take(sizeof *table + capacity * (sizeof *table->slots + sizeof(uint16_t)), &offset);
    if (!table)
        return false;
    table->capacity = capacity;
    store_link(&statistics.header->block_tables, &table->older, offset);
    __atomic_store_n(&shard->tables[index],
                     (uintptr_t)(table->slots + capacity) + 64 - bucket_bits(index),
                     __ATOMIC_RELEASE);
    return true;
}

static bool make_room(const struct block_key *key)
{
    bool may_be_there;
    size_t count = 0;
    uint64_t mask = HOST->lock();
    while (key->shard->tables[count])
        count++;
    bool has_room = blocks_survey(key, &may_be_there) ||
                    (count < TABLES_PER_SHARD && add_table(key->shard, count));
    HOST->unlock(mask);
    return has_room;
}

bool blocks_add(struct exp_stats_block block)
{
    struct block_key key = block_key(block.address, block.flags & EXP_STATS_SEGMENT);
    for (;;) {
        bool may_be_there;
        table_reference table = blocks_survey(&key, &may_be_there);
        if (table && blocks_put(table, &key, block))
            return true;
        if (!table && !make_room(&key))
            return false;
    }
}

static void visit_table(table_reference table, uint64_t stack,
                        void (*visit)(const struct exp_stats_block *block, void *context),
                        void *context)
{
    const struct exp_stats_block *slots = table_slots(table);
    for (size_t i = 0; i < table_capacity(table); i++) {
        uint64_t time = exp_stats_load(&slots[i].time);
        struct exp_stats_block block = slots[i];
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (time && block.stack == stack && exp_stats_load(&slots[i].time) == time)
            visit(&block, context);
    }
}

void blocks_each(uint64_t stack, void (*visit)(const struct exp_stats_block *block, void *context),
                 void *context)
{
    table_reference table;
    for (size_t shard = 0; shard < SHARD_COUNT; shard++)
        for (size_t i = 0; (table = shard_table(&block_shards[shard], i)); i++)
            visit_table(table, stack, visit, context);
}

void blocks_detach(void)
{
    for (size_t shard = 0; shard < SHARD_COUNT; shard++)
        if (block_shards[shard].tables[0])
            block_shards[shard] = (struct shard){0};
}
