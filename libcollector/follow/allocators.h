/* Finds allocators inside the program's binaries, and patches them before their code first runs. */
#pragma once

#include "experiments/format/patches.h"

#include <link.h>

/* Among the binaries that the program starts with, of which this is the last. */
void allocators_search_at_start(const struct link_map *last);
void allocators_search_newcomer(const struct link_map *library);

/* In an attached process, once the module with the hooks has been loaded. */
void allocators_find_module(void);
/* From that module. */
void *allocators_hook_for(const struct exp_patch_site *site);
/* For a binary whose allocator is left alone. */
void allocators_warn(const char *path, const char *obstacle);
