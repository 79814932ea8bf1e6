/* Knowing an allocator's wrapper by the words of its name. */
#pragma once

#include <stdbool.h>

/* True for `xmalloc` and `Pool::allocate(unsigned long)`; false for `preallocate_buffers`. */
bool is_allocator_name(const char *name);
