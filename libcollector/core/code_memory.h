/* Pages for code that the collector makes. They are never writable and executable at once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Within a jump's reach of `code`, or NULL. */
void *code_memory_reserve(uintptr_t code, size_t size);
/* No thread may be running what they held before. */
bool code_memory_fill(void *pages, const void *bytes, size_t size);
