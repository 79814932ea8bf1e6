#include "experiments/base/dense_map.h"

#include "experiments/base/memory.h"

#include <stdlib.h>
#include <string.h>

/* The array stays in proportion to the entries, whatever the keys. */
enum { KEYS_PER_ENTRY = 16, SPARE_KEYS = 128 };

void dense_map_put(struct dense_map *map, uint64_t key, uint32_t value)
{
    if (key >= map->capacity && key < map->count * KEYS_PER_ENTRY + SPARE_KEYS) {
        size_t capacity = key + key / 8 + 8;
        map->values = mem_resize(map->values, capacity, sizeof *map->values);
        memset(map->values + map->capacity, 0, (capacity - map->capacity) * sizeof *map->values);
        map->capacity = capacity;
    }
    map->count++;
    if (key < map->capacity)
        map->values[key] = value;
    else
        id_map_put(&map->outliers, key, value);
}

void dense_map_clear(struct dense_map *map)
{
    free(map->values);
    id_map_clear(&map->outliers);
    *map = (struct dense_map){0};
}
