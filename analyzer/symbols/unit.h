/* One compilation unit: its lines, its functions, and the calls inlined into those. */
#pragma once

#include "analyzer/symbols/frame.h"
#include "analyzer/symbols/split.h"

struct sym_unit;

/* NULL if there is no unit with its root at that offset. */
struct sym_unit *sym_unit_open(struct sym_dwarf *file, uint64_t root_offset,
                               struct sym_split_files *split_files);
void sym_unit_close(struct sym_unit *unit);

/* As sym_debug_info_find, but leaves the place in frames[0] alone if it is unknown. */
size_t sym_unit_find(struct sym_unit *unit, uint64_t address, const char *function,
                     struct sym_frame frames[SYM_MAX_FRAMES]);
