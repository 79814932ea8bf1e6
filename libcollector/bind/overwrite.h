/* Changes memory that the loader has protected. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `protection` is what the pages have if they are not writable. A word changes in one store. */
bool overwrite(const void *target, const void *bytes, size_t size, int protection);
