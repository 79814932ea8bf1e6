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

void change_sums_deinit(struct change_sums *sums)
{
    free(sums->changes.items);
    free(sums->positions);
}
