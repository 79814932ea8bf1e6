/* Like an id_map, but an array for keys that count up from 0, which a hash would scatter over
 * memory. Starts zeroed. */
#pragma once

#include "experiments/base/id_map.h"

struct dense_map {
    uint32_t *values;
    size_t capacity, count;
    struct id_map outliers;
};

/* 0 if absent. */
static inline uint64_t dense_map_get(const struct dense_map *map, uint64_t key)
{
    return key < map->capacity && map->values[key] ? map->values[key]
                                                   : id_map_get(&map->outliers, key);
}

void dense_map_put(struct dense_map *map, uint64_t key, uint32_t value);
void dense_map_clear(struct dense_map *map);
