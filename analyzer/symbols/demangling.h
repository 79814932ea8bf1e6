/* libiberty's demanglers, held to a bounded time and stack. For one thread at a time. */
#pragma once

#include <stdbool.h>

/* Longer names are abridged. */
enum { SYM_MAX_NAME_LENGTH = 64 * 1024 };

enum sym_spelling {
    SYM_READABLE,  /* starts with the function's scope: no return type, and no hash of Rust's */
    SYM_SIGNATURE, /* as c++filt and the sanitizers print it */
};

/* Whether the name has the form of a C++ or Rust symbol. */
bool sym_is_mangled(const char *symbol);
bool sym_is_rust(const char *symbol);

/* A copy of the symbol if it cannot be demangled. The caller frees the result. */
char *sym_demangle(const char *symbol, enum sym_spelling spelling);
