/* From the linker's names to the programmer's. */
#pragma once

#include "experiments/binaries/store.h"

#include <stdbool.h>

/* Longer names are abridged or cut. */
enum { SYM_MAX_NAME_LENGTH = 64 * 1024 };

/* The length of a symbol's name without `@VERSION` and suffixes such as `.cold` or `.part.0`. */
size_t sym_base_length(const char *symbol);

/* Whether the name has the form of a C++ or Rust symbol. */
bool sym_is_mangled(const char *symbol);

/* The base of the name, demangled if it can be, and interned. */
const char *sym_readable_name(struct sym_store *store, const char *symbol);
