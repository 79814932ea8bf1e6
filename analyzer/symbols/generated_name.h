/* What a runtime means by the name that it gives to generated code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The caller frees the strings. */
struct generated_name {
    char *function;
    char *file; /* or NULL */
    uint32_t line;
    bool is_script; /* a function in JavaScript or Erlang, and not the runtime's own code */
};

struct generated_name generated_name_parse(const char *name);

/* Whether a script's file stands for the library that is built into node or Erlang. */
bool generated_file_is_built_in(const char *file);
