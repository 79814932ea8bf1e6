/* The addresses that a debugging entry covers. */
#pragma once

#include "analyzer/symbols/entry.h"

/* What the addresses and range lists of one compilation unit are relative to. */
struct sym_bases {
    struct sym_dwarf *linked; /* has the address table, also for a split unit */
    Dwarf_Half version;
    Dwarf_Half offset_size;
    Dwarf_Half address_size;
    uint64_t low_pc;
    uint64_t addresses; /* in .debug_addr */
    uint64_t lists;     /* in .debug_rnglists or .debug_ranges */
};

struct sym_bases sym_bases_of_unit(struct sym_entry root);
/* Turns the bases of a skeleton into those of its split unit. */
void sym_bases_enter_split(struct sym_bases *bases, struct sym_entry skeleton,
                           struct sym_entry split);

/* Linkers leave the code that they discard at address 0 or 1, or at the very end. */
static inline bool sym_is_discarded(uint64_t address)
{
    return address <= 1 || address >= UINT64_MAX - 1;
}

/* Adds a span with `value` for each range of the entry. */
void sym_add_ranges(struct sym_spans *spans, const struct sym_bases *bases, struct sym_entry entry,
                    uint64_t value);
