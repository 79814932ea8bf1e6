#include "libcollector/collect/scan/paint.h"

#include "experiments/base/memory.h"

#include <stdlib.h>

enum { ROLE_SHIFT = 32, READING_SHIFT = 40 };

static struct exp_scan_region region_of(const struct range *range)
{
    return (struct exp_scan_region){range->start, range->size,
                                    (uint8_t)(range->value >> ROLE_SHIFT), (uint32_t)range->value,
                                    (uint8_t)(range->value >> READING_SHIFT)};
}

void paint_base(struct range_set *canvas, struct exp_scan_region region)
{
    range_set_remove(canvas, region.start, region.size, NULL, NULL);
    range_set_add(canvas, (struct range){region.start, region.size,
                                         (uint64_t)region.reading << READING_SHIFT |
                                             (uint64_t)region.role << ROLE_SHIFT | region.owner});
}

static void list_region(void *context, const struct range *range)
{
    struct exp_scan_layout *layout = context;
    *MEM_APPEND(layout->regions, layout->region_count) = region_of(range);
}

static void list_taken(void *context, const struct range *taken, unsigned remainders)
{
    (void)remainders;
    list_region(context, taken);
}

void paint(struct range_set *canvas, uint64_t start, uint64_t end, enum exp_scan_role role,
           uint32_t owner, bool is_read)
{
    struct exp_scan_layout under = {0};
    if (start < end)
        range_set_remove(canvas, start, end - start, list_taken, &under);
    for (size_t i = 0; i < under.region_count; i++) {
        struct exp_scan_region part = under.regions[i];
        bool is_library = role == EXP_ROLE_ALLOCATOR && part.role == EXP_ROLE_DATA;
        part.role = is_library ? EXP_ROLE_ALLOCATOR_DATA : role;
        part.owner = is_library ? part.owner : owner;
        part.reading = is_read ? part.reading : EXP_READ_NOTHING;
        paint_base(canvas, part);
    }
    free(under.regions);
}

void paint_finish(struct range_set *canvas, struct exp_scan_layout *layout)
{
    range_set_each(canvas, list_region, layout);
    range_set_clear(canvas, NULL, NULL);
}
