/* Trends as the model keeps them: only the floors that differ from the one before. Most sites
 * allocate in a few stretches and then stay level. Starts zeroed. */
#pragma once

#include "analyzer/model/trend.h"

struct listed_trend {
    uint32_t site, process;
    uint32_t previous; /* 1 + the index of the site's trend in another process, or 0 */
    float rise;
    uint64_t allocs, frees;
    uint64_t changes;          /* a bit for each stretch that has a floor in the list */
    uint64_t first_floor : 48; /* in the list */
    uint64_t axis : 8, freed_until : 8;
};

struct trend_list {
    struct listed_trend *items;
    size_t count;
    float *floors;
    size_t floor_count;
};

void trend_list_add(struct trend_list *list, const struct trend *trend, uint32_t previous);
struct trend trend_list_get(const struct trend_list *list, size_t index);
void trend_list_drop_last(struct trend_list *list);
void trend_list_deinit(struct trend_list *list);
