/* Dynamic symbols, read from the loader's own tables. dlsym would take the loader's lock, and
 * allocate when it fails. Only while the list of objects is still: at start-up, or under
 * dl_iterate_phdr. */
#pragma once

#include "libcollector/arch/arch.h"

#include ARCH_HEADER(abi.h)

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

/* Exports `function` as NAME@VERSION, which only calls bind to, or as NAME@@VERSION, which dlsym
 * finds too. The versions are those of abi.h. */
#define EXPORT_VERSION(function, symbol) EXPORT_THROUGH(function, symbol, __COUNTER__)
#define EXPORT_THROUGH(function, symbol, number) EXPORT_ALIAS(function, symbol, number)
#define EXPORT_ALIAS(function, symbol, number)                               \
    __attribute__((visibility("default"),                                    \
                   alias(#function))) __typeof__(function) function##number; \
    __asm__(".symver " #function #number ", " symbol ", remove")

struct definition {
    const struct link_map *object; /* NULL if there is none */
    const ElfW(Sym) * symbol;
    void *address;
};

/* Whether this library was opened by a process that ran already. It then comes after libc, so the
 * next definition is the first of all, and there is no earlier one. */
bool symbols_came_late(void);
/* Whether the object is the collector or one of its modules. */
bool symbols_is_module(const struct link_map *object);
/* The one whose path ends in `/NAME`, or NULL. It takes the loader's lock. */
const struct link_map *symbols_module_named(const char *last_part);

struct definition symbols_own(const char *name);
/* The definition that a caller would get if this module were not loaded, nor anything before it. */
struct definition symbols_next(const char *name);
/* The same for a caller that was linked with the version that libc has since replaced. */
struct definition symbols_next_old(const char *name);
/* A definition that callers find before this module's. */
struct definition symbols_earlier(const char *name);
/* The first definition of all. */
struct definition symbols_first(const char *name);
struct definition symbols_in(const struct link_map *object, const char *name);
bool symbols_defines(const struct link_map *object, const char *name);

/* Has this library call libc's own functions, and not replacements that the program has: one that
 * allocates would call our hooks from within them. Call it before any function of libc. */
void symbols_bind_to_libc(void);

/* Withdraws one of this module's symbols from all later look-ups. */
void symbols_hide(const char *name);

struct redirection {
    const char *name;
    void *wrapper;
    void *original; /* set by symbols_redirect; NULL if the object lacks the function */
};

/* Sends other objects' calls of an object's functions to wrappers. Exporting the wrappers would
 * mislead programs that test for an allocator or a newer libc by its symbols. `object` may be NULL.
 */
void symbols_redirect(const struct link_map *object, struct redirection *list, size_t count);
