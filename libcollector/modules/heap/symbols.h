/* Dynamic symbols, read from the loader's own tables. dlsym would take the loader's lock, and
 * allocate when it fails. For start-up only, while the list of objects is still. */
#pragma once

#include <link.h>
#include <stdbool.h>

struct definition {
    const struct link_map *object; /* NULL if there is none */
    const ElfW(Sym) * symbol;
    void *address;
};

/* The definition that a caller would get if this module were not loaded, nor anything before it. */
struct definition symbols_next(const char *name);
/* A definition that callers find before this module's. */
struct definition symbols_earlier(const char *name);
bool symbols_defines(const struct link_map *object, const char *name);

/* Withdraws one of this module's symbols from all later look-ups. */
void symbols_hide(const char *name);

struct redirection {
    const char *name;
    void *wrapper;
    void *original; /* set by symbols_redirect; NULL if the object lacks the function */
};

/* Sends other objects' calls of an object's functions to wrappers. Exporting the wrappers would
 * mislead programs that test for an allocator by its symbols. */
void symbols_redirect(const struct link_map *object, struct redirection *list, size_t count);
