/* The unwind table that a binary has only in its file, as `.debug_frame`. Hook-safe. */
#pragma once

#include "libcollector/unwind/eh_frame.h"

/* `start` is where the file's first bytes lie in memory. The table is empty if the file has none
 * that is uncompressed, or has been replaced. The caller holds the process lock. */
struct eh_table spare_table_load(const char *path, uintptr_t start, uintptr_t bias);
/* It stays readable, for threads that still look. */
void spare_table_retire(const struct eh_table *table);
