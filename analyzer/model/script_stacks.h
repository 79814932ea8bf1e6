/* What a stack is to a process that runs a script or Java: the program's work, or the runtime's. */
#pragma once

#include "analyzer/model/call_tree.h"

enum stack_part {
    PART_NATIVE,  /* neither the interpreter nor a script has a frame in it */
    PART_RUNTIME, /* the interpreter, on its own account */
    PART_LOADING, /* an import, with what a library runs as it is imported */
    PART_LIBRARY, /* a script's, but without a frame of the user's own */
    PART_SCRIPT,
};

enum stack_part stack_part_of(struct call_tree *tree, uint32_t stack);

/* A name such as "ruby" or "the JVM", if this is its executable or library; or NULL. */
const char *interpreter_in(const char *path);
/* That of the stack's innermost frame which has one; or NULL. */
const char *stack_interpreter(const struct call_tree *tree, uint32_t stack);
/* The file, which may be NULL, is one by which Python, Ruby or node load modules. */
bool file_is_import_machinery(const char *file);
