/* Paths as interned strings. */
#pragma once

#include "experiments/binaries/store.h"

/* `name` if it is absolute or `directory` is NULL, else `name` in that directory. */
const char *sym_path_join(struct sym_store *store, const char *directory, const char *name);
/* `name` if it is absolute, else `name` in the directory that holds `path`. */
const char *sym_path_beside(struct sym_store *store, const char *path, const char *name);
/* Without `.`, and without `DIR/..` unless DIR is a symbolic link, so that a file has one name. */
const char *sym_path_tidy(struct sym_store *store, const char *path);
