#include "analyzer/model/trend_list.h"

#include "experiments/base/memory.h"

#include <stdlib.h>

void trend_list_add(struct trend_list *list, const struct trend *trend, uint32_t previous)
{
    struct listed_trend listed = {.site = trend->site,
                                  .process = trend->process,
                                  .previous = previous,
                                  .rise = trend->rise,
                                  .allocs = trend->allocs,
                                  .frees = trend->frees,
                                  .first_floor = list->floor_count,
                                  .axis = trend->axis,
                                  .freed_until = trend->freed_until};
    for (size_t i = 0; i < MOST_STRETCHES; i++) {
        if (trend->floors[i] != (i ? trend->floors[i - 1] : 0)) {
            listed.changes |= UINT64_C(1) << i;
            *MEM_APPEND(list->floors, list->floor_count) = trend->floors[i];
        }
    }
    *MEM_APPEND(list->items, list->count) = listed;
}

struct trend trend_list_get(const struct trend_list *list, size_t index)
{
    const struct listed_trend *listed = &list->items[index];
    struct trend trend = {.site = listed->site,
                          .process = listed->process,
                          .axis = listed->axis,
                          .freed_until = listed->freed_until,
                          .allocs = listed->allocs,
                          .frees = listed->frees,
                          .rise = listed->rise};
    float floor = 0;
    for (size_t i = 0, next = listed->first_floor; i < MOST_STRETCHES; i++) {
        if (listed->changes >> i & 1)
            floor = list->floors[next++];
        trend.floors[i] = floor;
    }
    return trend;
}

void trend_list_drop_last(struct trend_list *list)
{
    list->floor_count = list->items[--list->count].first_floor;
}

void trend_list_deinit(struct trend_list *list)
{
    free(list->items);
    free(list->floors);
}
