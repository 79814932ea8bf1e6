#include "analyzer/model/change_sums.h"

#include "experiments/base/memory.h"

#include <stdlib.h>

void change_sums_add(struct change_sums *sums, uint32_t index, uint64_t bytes)
{
    while (sums->position_count <= index)
        (void)MEM_APPEND(sums->positions, sums->position_count);
    if (!sums->positions[index]) {
        MEM_APPEND(sums->changes.items, sums->changes.count)->index = index;
        sums->positions[index] = (uint32_t)sums->changes.count;
    }
    sums->changes.items[sums->positions[index] - 1].bytes += bytes;
}

void change_sums_add_all(struct change_sums *sums, const struct byte_changes *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        change_sums_add(sums, changes->items[i].index, changes->items[i].bytes);
}

struct byte_changes change_sums_copy(const struct change_sums *sums)
{
    struct byte_changes copy = {0};
    for (size_t i = 0; i < sums->changes.count; i++)
        if (sums->changes.items[i].bytes)
            *MEM_APPEND(copy.items, copy.count) = sums->changes.items[i];
    return copy;
}

void change_sums_reset(struct change_sums *sums)
{
    for (size_t i = 0; i < sums->changes.count; i++)
        sums->positions[sums->changes.items[i].index] = 0;
    free(sums->changes.items);
    sums->changes = (struct byte_changes){0};
}

void change_sums_deinit(struct change_sums *sums)
{
    free(sums->changes.items);
    free(sums->positions);
}
