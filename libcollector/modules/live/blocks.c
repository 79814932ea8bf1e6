#include "libcollector/modules/live/blocks.h"

#include "libcollector/modules/live/store.h"

enum { FIRST_BUCKET_BITS = 2, QUADRUPLED_TABLES = 4, FEW_SLOTS = 24 * 1024 };

static size_t total_capacity;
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

/* A table four times as large as the last keeps searches short, but may stay nearly empty. So
 * tables only double once they are large, or are many. A shard that needs no second table holds
 * large blocks, beside which its own size is nothing. */
static unsigned next_bucket_bits(const struct shard *shard, size_t index)
{
    if (index == 0)
        return FIRST_BUCKET_BITS;
    unsigned last = table_bucket_bits(shard->tables[index - 1]);
    bool quadruples = index == 1 || (index < QUADRUPLED_TABLES && total_capacity < FEW_SLOTS);
    return last + (quadruples ? 2 : 1);
}

static bool add_table(struct shard *shard, size_t index)
{
    unsigned bits = next_bucket_bits(shard, index);
    size_t capacity = (size_t)BUCKET_SLOTS << bits;
    uint64_t offset;
    struct exp_stats_block_table *table =
        store_take(sizeof *table + capacity * (sizeof *table->slots + sizeof(uint16_t)), &offset);
    if (!table)
        return false;
    table->capacity = capacity;
    total_capacity += capacity;
    store_link(&statistics.header->block_tables, &table->older, offset);
    __atomic_store_n(&shard->tables[index], (uintptr_t)(table->slots + capacity) + 64 - bits,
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
    total_capacity = 0;
    for (size_t shard = 0; shard < SHARD_COUNT; shard++)
        if (block_shards[shard].tables[0])
            block_shards[shard] = (struct shard){0};
}
