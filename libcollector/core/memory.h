/* The profiler's own memory, which never comes from malloc. Hook-safe; zeroed; NULL on failure. */
#pragma once

#include <stddef.h>

/* Whole pages. These take no lock. */
void *memory_map(size_t size);
void memory_unmap(void *start, size_t size);
/* Gives the pages back but leaves them readable, as zeros, for threads that still look. */
void memory_retire(void *start, size_t size);

/* Aligned to 16 bytes. The caller holds the process lock. */
void *memory_keep(size_t size);
/* Only a large piece is really freed. */
void memory_give_back(void *kept, size_t size);
