/* Demangled names, made short. The caller frees the results. */
#pragma once

#include "experiments/base/memory.h"

#include <stdbool.h>

/* Without return type, template arguments and parameters: `std::vector::push_back`. */
char *function_name_bare(const char *name);
/* For a terminal: a long name keeps `<...>` for its template arguments, and loses the rest. */
char *function_name_short(const char *name);
/* Whether one of the shell patterns matches the name, whole or bare. */
bool function_name_matches(const struct string_list *patterns, const char *name);
/* Whether it is where the C library starts a program or a thread. */
bool function_is_startup(const char *name);
