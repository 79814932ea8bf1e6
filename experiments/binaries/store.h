/* The symbolizer's memory: an arena, interned strings, problem texts and small containers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Maps keys to non-NULL pointers. All zero is an empty map. */
struct sym_map {
    struct sym_map_slot *slots;
    size_t capacity;
    size_t count;
};

void *sym_map_get(const struct sym_map *map, uint64_t key);
/* For a key that is not there yet. False when out of memory. */
bool sym_map_put(struct sym_map *map, uint64_t key, const void *value);
void sym_map_deinit(struct sym_map *map);

/* A growing array of equal-sized items. All zero is an empty array; free `items`. */
struct sym_array {
    void *items;
    size_t count;
    size_t capacity;
};

/* False when out of memory. */
bool sym_array_add(struct sym_array *array, const void *item, size_t item_size);

/* All zero is an empty store. */
struct sym_store {
    struct sym_block *blocks;
    struct sym_owned_array *arrays;
    struct sym_map strings;
    struct sym_array problems; /* of const char * */
    struct sym_map known_problems;
    bool out_of_memory;
};

void sym_store_deinit(struct sym_store *store);

/* These return NULL when out of memory. The memory is zeroed and lasts as long as the store. */
void *sym_allocate(struct sym_store *store, size_t size);
struct sym_array *sym_array_create(struct sym_store *store);
const char *sym_intern(struct sym_store *store, const char *text);
const char *sym_format(struct sym_store *store, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Notes an interned text as a problem, once. */
void sym_complain(struct sym_store *store, const char *text);
