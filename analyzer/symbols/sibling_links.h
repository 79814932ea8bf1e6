/* Whether a unit's entries may point to their next siblings, as gcc's do and clang's do not. */
#pragma once

#include "analyzer/symbols/dwarf_file.h"

/* For the unit that holds this entry. True also if that cannot be told. */
bool sym_unit_links_siblings(struct sym_dwarf *file, Dwarf_Die entry);
