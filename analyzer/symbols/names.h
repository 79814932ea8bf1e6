/* From the linker's names to the programmer's. */
#pragma once

#include "analyzer/symbols/demangling.h"
#include "experiments/binaries/store.h"

/* The length of a symbol's name without `@VERSION` and suffixes such as `.cold` or `.part.0`. */
size_t sym_base_length(const char *symbol);

/* The base of the name, demangled if it can be, and interned. */
const char *sym_readable_name(struct sym_store *store, const char *symbol);
/* The base of the symbol that a readable name was demangled from, or NULL. */
const char *sym_mangled_name(const struct sym_store *store, const char *readable);
