/* Reading a binary that a recorded process has named. */
#pragma once

#include "experiments/binaries/locate.h"

#include <sys/stat.h>

struct running_binary {
    struct sym_identity identity;
    uint64_t code_start, code_end;
    uint32_t pid; /* as /proc lists the process */
    int program;  /* the first program's file, open since before it ran; or -1 */
};

/* The build that runs, even if its path leads elsewhere by now, or only in a container; or NULL. */
struct sym_elf *running_binary_open(struct sym_store *store, const struct running_binary *binary);

/* Runs work that reads such files, with the rights of whoever owns the process's folder: a tenant
 * must not learn of a file that only we can read. Returns an errno value. */
int running_binary_guard(const struct stat *folder, void (*work)(void *context), void *context);
