/* The names of the functions that debugging entries describe. */
#pragma once

#include "analyzer/symbols/entry.h"

/* Interned, with namespaces and classes. NULL if the entry has no name. */
const char *sym_entry_name(struct sym_entry entry);
