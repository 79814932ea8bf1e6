#include "analyzer/model/block_map.h"

#include "experiments/base/memory.h"
#include "experiments/base/order.h"

#include <stdlib.h>

enum { BUCKET_SHIFT = 10, SPAN_SHIFT = 18, BUCKETS = 1 << (SPAN_SHIFT - BUCKET_SHIFT) };
#define NO_BUCKET SIZE_MAX

/* Counts the blocks of each bucket, with the spans in the order of their arrival. */
struct census {
    struct block_map *map;
    uint32_t (*counts)[BUCKETS];
    size_t span_count;
    uint64_t total;
};

static inline size_t bucket_of(const struct block_map *map, uint64_t address)
{
    uint64_t span = id_map_get(&map->span_numbers, address >> SPAN_SHIFT);
    return span ? (span - 1) * BUCKETS + (address >> BUCKET_SHIFT) % BUCKETS : NO_BUCKET;
}

static void count_block(void *context, const struct offered_block *block)
{
    struct census *census = context;
    struct block_map *map = census->map;
    size_t bucket = bucket_of(map, block->address);
    if (bucket == NO_BUCKET) {
        (void)MEM_APPEND(census->counts, census->span_count);
        *MEM_APPEND(map->spans, map->span_count) = block->address >> SPAN_SHIFT;
        id_map_put(&map->span_numbers, block->address >> SPAN_SHIFT, map->span_count);
        bucket = bucket_of(map, block->address);
    }
    census->counts[bucket / BUCKETS][bucket % BUCKETS]++;
    census->total++;
}

/* Leaves the end of each bucket in its start; placing the blocks then counts it down. */
static void lay_out_buckets(struct block_map *map, const struct census *census)
{
    if (map->span_count)
        qsort(map->spans, map->span_count, sizeof *map->spans, compare_uint64);
    map->bucket_starts = mem_zeroed(map->span_count * BUCKETS + 1, sizeof *map->bucket_starts);
    uint32_t end = 0;
    for (size_t span = 0; span < census->span_count; span++) {
        const uint32_t *counts =
            census->counts[id_map_get(&map->span_numbers, map->spans[span]) - 1];
        id_map_put(&map->span_numbers, map->spans[span], span + 1);
        for (size_t i = 0; i < BUCKETS; i++)
            map->bucket_starts[span * BUCKETS + i] = end += counts[i];
    }
    map->bucket_starts[map->span_count * BUCKETS] = end;
}

static void place_block(void *context, const struct offered_block *block)
{
    struct block_map *map = context;
    map->blocks[--map->bucket_starts[bucket_of(map, block->address)]] = (struct mapped_block){
        .address = block->address,
        .size = MIN(MIN(block->size, LARGEST_MAPPED_BLOCK), UINT64_MAX - block->address),
        .standing = block->standing,
        .is_inherited = block->is_inherited,
        .site = block->site,
    };
}

/* No block is further from its place than the size of its bucket. */
static void sort_buckets(struct block_map *map)
{
    for (struct mapped_block *next = map->blocks; next < map->blocks + map->count; next++) {
        struct mapped_block block = *next, *place = next;
        for (; place > map->blocks && place[-1].address > block.address; place--)
            *place = place[-1];
        *place = block;
    }
}

/* A child may seem to inherit a block that another thread freed while the fork was under way. It
 * must not hide the child's own blocks. */
static void settle_overlaps(struct block_map *map)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < map->count; i++) {
        const struct mapped_block *block = &map->blocks[i];
        struct mapped_block *last = kept ? &map->blocks[kept - 1] : NULL;
        if (last && block->address - last->address < MAX((uint64_t)last->size, 1)) {
            if (block->is_inherited)
                continue;
            if (last->is_inherited)
                kept--;
            else
                last->size = block->address - last->address;
        }
        map->blocks[kept++] = *block;
    }
    if (kept == map->count)
        return;
    map->count = kept;
    map->blocks[kept] = (struct mapped_block){0};
    for (size_t bucket = 0, i = 0; bucket <= map->span_count * BUCKETS; bucket++) {
        while (i < kept && bucket_of(map, map->blocks[i].address) < bucket)
            i++;
        map->bucket_starts[bucket] = (uint32_t)i;
    }
}

bool block_map_init(struct block_map *map, block_source *each, void *source)
{
    *map = (struct block_map){0};
    struct census census = {.map = map};
    each(source, count_block, &census);
    bool fits = census.total <= MOST_MAPPED_BLOCKS;
    if (fits)
        lay_out_buckets(map, &census);
    free(census.counts);
    if (!fits)
        return false;
    map->count = (uint32_t)census.total;
    map->blocks = mem_zeroed(census.total + 1, sizeof *map->blocks);
    each(source, place_block, map);
    sort_buckets(map);
    settle_overlaps(map);
    return true;
}

void block_map_deinit(struct block_map *map)
{
    free(map->blocks);
    free(map->spans);
    free(map->bucket_starts);
    id_map_clear(&map->span_numbers);
    *map = (struct block_map){0};
}

static size_t first_span_after(const struct block_map *map, uint64_t address)
{
    return COUNT_LEADING(i, map->span_count, map->spans[i] <= address >> SPAN_SHIFT);
}

static uint32_t search_bucket(const struct block_map *map, size_t bucket, uint64_t address)
{
    if (bucket == NO_BUCKET)
        return map->bucket_starts[first_span_after(map, address) * BUCKETS] - 1;
    uint32_t low = map->bucket_starts[bucket];
    for (uint32_t left = map->bucket_starts[bucket + 1] - low; left;) {
        uint32_t half = left / 2;
        bool is_after = map->blocks[low + half].address <= address;
        low = is_after ? low + half + 1 : low;
        left = is_after ? left - half - 1 : half;
    }
    return low - 1;
}

/* Where its block would lie among evenly spaced ones. */
static const struct mapped_block *guess(const struct block_map *map, size_t bucket,
                                        uint64_t address)
{
    const uint32_t *start = &map->bucket_starts[bucket];
    return &map->blocks[start[0] +
                        ((start[1] - start[0]) * (address % (1 << BUCKET_SHIFT)) >> BUCKET_SHIFT)];
}

/* In three passes, so that the processor can wait for many cache misses at once. */
void block_map_find_before(const struct block_map *map, const uint64_t *addresses, size_t count,
                           uint32_t *found)
{
    size_t buckets[SEARCHES_AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        buckets[i] = bucket_of(map, addresses[i]);
        __builtin_prefetch(&map->bucket_starts[buckets[i] == NO_BUCKET ? 0 : buckets[i]]);
    }
    for (size_t i = 0; i < count; i++)
        if (buckets[i] != NO_BUCKET)
            __builtin_prefetch(guess(map, buckets[i], addresses[i]));
    for (size_t i = 0; i < count; i++)
        found[i] = search_bucket(map, buckets[i], addresses[i]);
}
