/* Tells whether a program file would load the collector. Shared by the core and `collect`.
 * Hook-safe, and usable in a vfork child. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum program_kind {
    PROGRAM_TRACEABLE, /* or not known to be otherwise */
    PROGRAM_STATIC,
    PROGRAM_PRIVILEGED, /* set-uid, set-gid or with file capabilities */
    PROGRAM_FOREIGN,    /* 32-bit, another architecture or another C library */
};

/* `path` is relative to the descriptor `directory` (AT_FDCWD), or empty for that file itself.
 * A script has the kind of its interpreter. */
enum program_kind program_probe(int directory, const char *path);

/* Finds `name` as execvp would in `search_path` (NULL for the default). False if it is not there.
 */
bool program_find(const char *name, const char *search_path, char *found, size_t size);

/* Why there is no data, as words that follow the program's name; NULL for a traceable one. */
const char *program_kind_explanation(enum program_kind kind);

/* Whether its loader would complain of our LD_PRELOAD entries. */
static inline bool program_kind_rejects_preload(enum program_kind kind)
{
    return kind == PROGRAM_FOREIGN;
}
