/* The blocks that were live at a pointer snapshot, in the order of their addresses, and which of
 * them an address falls into. */
#pragma once

#include "analyzer/model/account.h"
#include "experiments/base/id_map.h"

#define NO_BLOCK UINT32_MAX
#define MOST_MAPPED_BLOCKS (UINT32_MAX / 2)
#define LARGEST_MAPPED_BLOCK ((UINT64_C(1) << 56) - 1)

/* What a block counts for. All of them pass pointers on. */
enum standing {
    STANDING_SELECTED,
    STANDING_EARLY, /* allocated before --from, and otherwise selected */
    STANDING_HIDDEN,
};

struct mapped_block {
    uint64_t address;
    uint64_t size : 56;
    uint64_t standing : 2;
    uint64_t reach : 3;
    uint64_t is_inherited : 1; /* it is hidden, unless it has passed to this process */
    uint64_t is_visited : 1;
    uint32_t site;
    uint32_t first_edge; /* see pointer_graph.h */
};

struct block_map {
    struct mapped_block *blocks; /* and an empty one after the last */
    uint32_t count;

    /* Addresses are cut into spans, and those that have blocks into buckets. */
    uint64_t *spans; /* in order */
    size_t span_count;
    struct id_map span_numbers; /* 1 + the index */
    uint32_t *bucket_starts;    /* in `blocks` */
};

/* Not packed: bit fields would stall the processor at each call. */
struct offered_block {
    uint64_t address, size;
    uint32_t site;
    enum standing standing;
    bool is_inherited;
};

typedef void mapped_block_visitor(void *context, const struct offered_block *block);
typedef void block_source(void *source, mapped_block_visitor *visit, void *context);

/* Goes through the source twice. False if it has too many blocks. */
bool block_map_init(struct block_map *map, block_source *each, void *source);
void block_map_deinit(struct block_map *map);

enum { SEARCHES_AT_ONCE = 256 };

/* For each of at most that many addresses, the last block that starts at or before it, or NO_BLOCK.
 */
void block_map_find_before(const struct block_map *map, const uint64_t *addresses, size_t count,
                           uint32_t *found);

static inline uint64_t mapped_block_end(const struct mapped_block *block)
{
    return block->address + block->size;
}
