/* Has Python's objects recorded, which come from its own pools, and marks its shutdown. */
#pragma once

#include <stdbool.h>

/* For an interpreter that has just been found. */
void python_allocator_attach(void);
/* From every stack hook. Returns whether the interpreter is finalizing. */
bool python_allocator_follow(void);
/* False if the program has put in an allocator of its own first. */
bool python_allocator_is_wrapped(void);
