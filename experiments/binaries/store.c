#include "experiments/binaries/store.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 64 * 1024, FIRST_CAPACITY = 16 };

struct sym_map_slot {
    uint64_t key;
    const void *value;
};

struct sym_owned_array {
    struct sym_owned_array *next;
    struct sym_array array;
};

struct sym_block {
    struct sym_block *next;
    size_t used;
    size_t size;
    char data[];
};

static struct sym_map_slot *find_slot(const struct sym_map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    size_t index = (key * 0x9e3779b97f4a7c15U >> 32) & mask;
    while (map->slots[index].value && map->slots[index].key != key)
        index = (index + 1) & mask;
    return &map->slots[index];
}

void *sym_map_get(const struct sym_map *map, uint64_t key)
{
    return map->capacity ? (void *)find_slot(map, key)->value : NULL;
}

static bool grow_map(struct sym_map *map)
{
    struct sym_map larger = *map;
    larger.capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY;
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].value)
            *find_slot(&larger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = larger;
    return true;
}

bool sym_map_put(struct sym_map *map, uint64_t key, const void *value)
{
    if (map->count * 2 >= map->capacity && !grow_map(map))
        return false;
    *find_slot(map, key) = (struct sym_map_slot){key, value};
    map->count++;
    return true;
}

void sym_map_deinit(struct sym_map *map)
{
    free(map->slots);
}

bool sym_array_add(struct sym_array *array, const void *item, size_t item_size)
{
    if (array->count == array->capacity) {
        size_t capacity = array->capacity ? array->capacity * 2 : FIRST_CAPACITY;
        void *items = reallocarray(array->items, capacity, item_size);
        if (!items)
            return false;
        array->items = items;
        array->capacity = capacity;
    }
    memcpy((char *)array->items + array->count++ * item_size, item, item_size);
    return true;
}

void sym_store_deinit(struct sym_store *store)
{
    for (struct sym_owned_array *owned = store->arrays; owned; owned = owned->next)
        free(owned->array.items);
    for (struct sym_block *block = store->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    sym_map_deinit(&store->strings);
    sym_map_deinit(&store->known_problems);
    free(store->problems.items);
}

void *sym_allocate(struct sym_store *store, size_t size)
{
    size = (size + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
    struct sym_block *block = store->blocks;
    if (!block || size > block->size - block->used) {
        size_t block_size = size > BLOCK_SIZE ? size : BLOCK_SIZE;
        block = calloc(1, sizeof *block + block_size);
        if (!block) {
            store->out_of_memory = true;
            return NULL;
        }
        block->size = block_size;
        block->next = store->blocks;
        store->blocks = block;
    }
    block->used += size;
    return block->data + block->used - size;
}

struct sym_array *sym_array_create(struct sym_store *store)
{
    struct sym_owned_array *owned = sym_allocate(store, sizeof *owned);
    if (!owned)
        return NULL;
    owned->next = store->arrays;
    store->arrays = owned;
    return &owned->array;
}

const char *sym_intern(struct sym_store *store, const char *text)
{
    uint64_t key = 0xcbf29ce484222325U;
    size_t length = 0;
    for (; text[length]; length++)
        key = (key ^ (unsigned char)text[length]) * 0x100000001b3U;
    /* Texts with one hash take consecutive keys. */
    for (const char *known; (known = sym_map_get(&store->strings, key)); key++)
        if (strcmp(known, text) == 0)
            return known;
    char *copy = sym_allocate(store, length + 1);
    if (!copy || !sym_map_put(&store->strings, key, copy)) {
        store->out_of_memory = true;
        return NULL;
    }
    return memcpy(copy, text, length + 1);
}

const char *sym_format(struct sym_store *store, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        store->out_of_memory = true;
        return NULL;
    }
    const char *interned = sym_intern(store, text);
    free(text);
    return interned;
}

void sym_complain(struct sym_store *store, const char *text)
{
    if (!text || sym_map_get(&store->known_problems, (uintptr_t)text))
        return;
    if (!sym_map_put(&store->known_problems, (uintptr_t)text, text) ||
        !sym_array_add(&store->problems, &text, sizeof text))
        store->out_of_memory = true;
}
