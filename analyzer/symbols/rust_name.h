/* Whose code a Rust function is, by its name. */
#pragma once

#include <stdbool.h>

/* Whether the standard library defines it. `symbol` is what `name` was demangled from, or NULL. */
bool rust_name_is_library(const char *name, const char *symbol);
