/* What the headers of a loaded object say, read from memory. Hook-safe. */
#pragma once

#include "experiments/format/patches.h"

#include <dlfcn.h>
#include <link.h>
#include <stdint.h>

/* Adds an object's code segments to map.xml. The caller holds the process lock. */
void segments_publish(const struct link_map *object, uintptr_t start);
/* The path of its file, or NULL; good for as long as the lock is held. */
const char *segments_path(const struct link_map *object, uintptr_t start);
/* What map.xml has of it, for a question to `collect`, also under the lock. False if they do not
 * fit. */
bool segments_describe(const struct link_map *object, struct exp_binary_query *query, size_t room);
/* Differs for two files that may be loaded at one address. */
uint64_t segments_identity(const struct link_map *object, uintptr_t start);

/* The addresses that an object spans, and those of its code segments; returns their count. */
enum { SEGMENTS_MAX = 8 };
size_t segments_of(const struct link_map *object, uintptr_t start, uintptr_t *end,
                   uintptr_t code[SEGMENTS_MAX]);

/* Where the ELF header of the object that holds an address lies. */
uintptr_t segments_start(const struct dl_find_object *found);
