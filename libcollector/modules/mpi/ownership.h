/* Which blocks are the MPI library's own. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For a stack of the calling thread, innermost frame first. Hook-safe. */
bool ownership_is_librarys(const uint64_t *frames, size_t count);
