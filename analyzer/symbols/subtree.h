/*
 * Where an entry's descendants end. rustc and clang link no siblings, so libdwarf finds the next
 * one by reading all that lies between: a walk would read each entry again for every scope around
 * it.
 */
#pragma once

#include "analyzer/symbols/entry.h"

/* The offset past the entry at `offset` and its descendants; 0 if that is not quickly told. */
uint64_t sym_subtree_end(struct sym_dwarf *file, uint64_t offset);
/* Like sym_entry_next(), for an entry whose subtree ends at `end`; 0 if that is unknown. */
struct sym_entry sym_subtree_next(struct sym_entry entry, uint64_t end);
