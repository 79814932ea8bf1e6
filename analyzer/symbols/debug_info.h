/* The DWARF of one binary, wherever it lies. Only the units that are asked about get read. */
#pragma once

#include "analyzer/symbols/frame.h"
#include "experiments/binaries/elf_file.h"
#include "experiments/binaries/identity.h"
#include "experiments/binaries/store.h"

struct sym_debug_info;

/* `debug_file` may be NULL. */
struct sym_debug_info *sym_debug_info_open(struct sym_store *store, const struct sym_elf *binary,
                                           const struct sym_elf *debug_file,
                                           const struct sym_identity *identity);
void sym_debug_info_close(struct sym_debug_info *info);

/*
 * Fills in at least one frame, innermost first, and returns how many. `function` is the symbol
 * table's name for the last; where that is NULL, DWARF's is taken.
 */
size_t sym_debug_info_find(struct sym_debug_info *info, uint64_t address, const char *function,
                           struct sym_frame frames[SYM_MAX_FRAMES]);
