/* Pages for code that the collector makes. They are never writable and executable at once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Within a jump's reach of `code`, or NULL. */
void *code_memory_reserve(uintptr_t code, size_t size);
/* Once for reserved pages: after a failure nothing in them can run. */
bool code_memory_fill(void *pages, const void *bytes, size_t size);
