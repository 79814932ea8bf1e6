#include "experiments/pack/scan_layout.h"

#include "experiments/base/memory.h"

#include <stdlib.h>
#include <zlib.h>

void exp_scan_layout_clear(struct exp_scan_layout *layout)
{
    for (size_t i = 0; i < layout->object_count; i++)
        free(layout->objects[i].path);
    free(layout->objects);
    free(layout->regions);
    free(layout->loose);
    *layout = (struct exp_scan_layout){0};
}

void exp_scan_add_loose(struct exp_scan_layout *layout, uint64_t value, enum exp_scan_role role,
                        uint32_t owner)
{
    *MEM_APPEND(layout->loose, layout->loose_count) = (struct exp_scan_loose){value, role, owner};
}

static int compare_with_region(const void *key, const void *element)
{
    const struct exp_scan_region *region = element;
    uint64_t address = *(const uint64_t *)key;
    return address < region->start ? -1 : address - region->start >= region->size;
}

const struct exp_scan_region *exp_scan_region_at(const struct exp_scan_layout *layout,
                                                 uint64_t address)
{
    return layout->region_count ? bsearch(&address, layout->regions, layout->region_count,
                                          sizeof *layout->regions, compare_with_region)
                                : NULL;
}

void exp_scan_seal(struct exp_scan_header *header)
{
    size_t skipped = offsetof(struct exp_scan_header, size);
    header->magic = EXP_SCAN_MAGIC;
    header->checksum =
        (uint32_t)crc32_z(0, (const Bytef *)header + skipped, sizeof *header - skipped);
}
