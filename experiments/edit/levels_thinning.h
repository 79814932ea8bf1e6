/* Chooses which notes of levels to keep, and merges the others into them. */
#pragma once

#include <stddef.h>

/* Takes the bytes of a file `levels`, and gives those of one with at most `target` bytes, for the
 * caller to free; NULL if they are damaged. The result is longer only if the newest notes and each
 * running process's first and last need more. */
char *levels_thin(const char *bytes, size_t size, size_t target, size_t *new_size);
