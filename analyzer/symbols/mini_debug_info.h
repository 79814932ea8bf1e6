/* MiniDebugInfo: the symbols that a stripped binary keeps in .gnu_debugdata, as a compressed ELF
 * file. Fedora and its relatives build all their packages so. */
#pragma once

#include "experiments/binaries/elf_file.h"
#include "experiments/binaries/store.h"

/* That file, for the caller to close. NULL if there is none, or, with a problem, if it is damaged.
 * `path` is the one that the binary ran as. */
struct sym_elf *sym_mini_debug_info(struct sym_store *store, const struct sym_elf *binary,
                                    const char *path);
