#include "analyzer/replay/territory.h"

#include "experiments/base/memory.h"

#include <stdlib.h>
#include <sys/param.h>

static const struct region no_blocks = {.smallest = UINT64_MAX};

void territory_clear(struct territory *territory)
{
    id_map_clear(&territory->numbers);
    free(territory->regions);
    *territory = (struct territory){0};
}

void territory_widen(struct territory *territory, uint64_t middle, uint64_t size)
{
    uint64_t number = id_map_get(&territory->numbers, region_start(middle));
    if (!number) {
        *MEM_APPEND(territory->regions, territory->count) = no_blocks;
        id_map_put(&territory->numbers, region_start(middle), number = territory->count);
    }
    struct region *region = &territory->regions[number - 1];
    if (size < region->smallest || size > region->largest)
        *region = (struct region){middle, MIN(region->smallest, size), MAX(region->largest, size)};
    territory->last = *region;
}

/* From `*step` on, which starts at 0. Runtimes reserve terabytes, so it goes through the addresses
 * or through all regions, whichever are fewer. */
static struct region *next_within(const struct territory *territory, uint64_t start, uint64_t size,
                                  uint64_t *step)
{
    uint64_t span = (size >> REGION_SHIFT) + 2;
    while (*step < MIN(span, territory->count)) {
        uint64_t number =
            span < territory->count
                ? id_map_get(&territory->numbers, region_start(start) + (*step << REGION_SHIFT))
                : *step + 1;
        ++*step;
        struct region *region = number ? &territory->regions[number - 1] : NULL;
        if (region && region->address && region->address - start < size)
            return region;
    }
    return NULL;
}

bool territory_meets(const struct territory *territory, uint64_t start, uint64_t size)
{
    return next_within(territory, start, size, &(uint64_t){0});
}

void territory_forget(struct territory *territory, uint64_t start, uint64_t size)
{
    uint64_t step = 0;
    for (struct region *region; (region = next_within(territory, start, size, &step));)
        territory->last = *region = no_blocks;
}
