/* Finds what libruby exported until 3.2, and hides since. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These two run outside the interpreter's code. */

/* The address of ruby_current_vm_ptr, or NULL. */
const void *const *hidden_vm_pointer(void);
/* The calling thread's address of ruby_current_ec, or NULL. */
const void *hidden_context_pointer(void);

/* Hook-safe. The bounds of the function that holds `address`, from the unwind tables. */
bool hidden_function_around(uintptr_t address, uintptr_t *start, size_t *size);
