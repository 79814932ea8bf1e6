/* Finds the files that belong to a recorded binary, and makes sure that they do. */
#pragma once

#include "experiments/binaries/elf_file.h"
#include "experiments/binaries/identity.h"
#include "experiments/binaries/store.h"

/* The build that ran, from the archive, its own path or a server. Else NULL, with a problem. */
struct sym_elf *sym_locate_binary(struct sym_store *store, const struct sym_identity *identity);

/*
 * The separate debug file of `binary`, which ran as `path`, or NULL. `archive_dir` may be NULL or
 * empty; it has debug files as .build-id/XX/REST.debug, or else under their debuglink names.
 */
struct sym_elf *sym_locate_debug_file(struct sym_store *store, const struct sym_elf *binary,
                                      const char *path, const char *archive_dir);

/* The same for a process with another root directory, to which `root` leads; empty for ours. */
struct sym_elf *sym_locate_debug_file_under(struct sym_store *store, const struct sym_elf *binary,
                                            const char *root);

/* The file into which dwz moved a part of `file`'s DWARF, or NULL. */
struct sym_elf *sym_locate_alternate(struct sym_store *store, const struct sym_elf *file,
                                     const char *path, const char *archive_dir);
