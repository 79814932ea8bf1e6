/* A hash map from any 64-bit key to a value that is not 0. Starts zeroed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct id_map_slot {
    uint64_t key;
    uint64_t value; /* 0: the slot is empty */
};

struct id_map {
    struct id_map_slot *slots;
    size_t capacity; /* a power of two */
    size_t count;
};

/* Its low bits depend on all of the key's. */
static inline uint64_t id_hash(uint64_t key)
{
    unsigned __int128 product = (unsigned __int128)key * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)(product >> 64) ^ (uint64_t)product >> 24;
}

static inline struct id_map_slot *id_map_slot(const struct id_map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, index = id_hash(key) & mask;
    while (map->slots[index].key != key && map->slots[index].value)
        index = (index + 1) & mask;
    return &map->slots[index];
}

/* 0 if absent. */
static inline uint64_t id_map_get(const struct id_map *map, uint64_t key)
{
    return map->capacity ? id_map_slot(map, key)->value : 0;
}

void id_map_put(struct id_map *map, uint64_t key, uint64_t value);
/* Returns the value that it had, or 0. */
uint64_t id_map_remove(struct id_map *map, uint64_t key);
void id_map_clear(struct id_map *map);
