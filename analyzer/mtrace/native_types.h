/* The block types of a native export: one for each allocating function. The table goes before
 * the entries, so it is made in a pass of its own over what has been recorded so far. */
#pragma once

#include "analyzer/mtrace/export.h"

struct native_types;

/* NULL on failure. */
struct native_types *native_types_create(struct mtrace_export *export, struct exp_error *error);
void native_types_destroy(struct native_types *types);

/* Types count from 1, the most used first. The last stands for all other functions. */
uint16_t native_types_count(const struct native_types *types);
const char *native_types_name(const struct native_types *types, uint16_t type);
uint16_t native_types_of(struct native_types *types, const Heap_packet *allocation);
