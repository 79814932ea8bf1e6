/* Inside the replay: where in a process's address space blocks have been given out. So the
 * allocator's memory is still known as such when all its blocks are freed. Starts zeroed. */
#pragma once

#include "experiments/base/id_map.h"
#include "experiments/base/likely.h"

#include <stdbool.h>

enum { REGION_SHIFT = 20 };

/* The blocks whose middle lay in one MiB. A block's first page may be a mapping of its own. */
struct region {
    uint64_t address; /* inside one of them; 0 if they are forgotten */
    uint64_t smallest, largest;
};

struct territory {
    struct region *regions;
    size_t count;
    struct id_map numbers; /* a region's start -> 1 + its index */
    struct region last;    /* a copy of the one that was looked up last */
};

static inline uint64_t region_start(uint64_t address)
{
    return address >> REGION_SHIFT << REGION_SHIFT;
}

void territory_clear(struct territory *territory);
void territory_widen(struct territory *territory, uint64_t middle, uint64_t size);

static inline void territory_note(struct territory *territory, uint64_t address, uint64_t size)
{
    uint64_t middle = address + size / 2;
    const struct region *last = &territory->last;
    if (unlikely((middle ^ last->address) >> REGION_SHIFT || !last->address ||
                 size < last->smallest || size > last->largest))
        territory_widen(territory, middle, size);
}

/* Whether a block has been given out within these addresses. */
bool territory_meets(const struct territory *territory, uint64_t start, uint64_t size);
/* For addresses that are mapped anew. */
void territory_forget(struct territory *territory, uint64_t start, uint64_t size);
