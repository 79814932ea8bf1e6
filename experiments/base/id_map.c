#include "experiments/base/id_map.h"

#include "experiments/base/memory.h"

#include <stdlib.h>

static void grow(struct id_map *map)
{
    struct id_map old = *map;
    size_t capacity = old.capacity ? old.capacity * 2 : 16;
    /* Memory first: `collect` goes on using a map that could not grow. */
    map->slots = mem_zeroed(capacity, sizeof *map->slots);
    map->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].value)
            *id_map_slot(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void id_map_put(struct id_map *map, uint64_t key, uint64_t value)
{
    if (map->count >= map->capacity / 8 * 5)
        grow(map);
    struct id_map_slot *slot = id_map_slot(map, key);
    map->count += !slot->value;
    *slot = (struct id_map_slot){key, value};
}

uint64_t id_map_remove(struct id_map *map, uint64_t key)
{
    uint64_t value = id_map_get(map, key);
    if (!value)
        return 0;
    size_t mask = map->capacity - 1, hole = (size_t)(id_map_slot(map, key) - map->slots);
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - id_hash(map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
    return value;
}

void id_map_clear(struct id_map *map)
{
    free(map->slots);
    *map = (struct id_map){0};
}
