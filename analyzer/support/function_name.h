/* Demangled names, made short. The caller frees the results. */
#pragma once

/* Without return type, template arguments and parameters: `std::vector::push_back`. */
char *function_name_bare(const char *name);
/* For a terminal: a long name keeps `<...>` for its template arguments, and loses the rest. */
char *function_name_short(const char *name);
