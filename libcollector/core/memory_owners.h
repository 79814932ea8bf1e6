/* Which memory is the allocator's, so that a snapshot can tell stale words from the program's.
 * Hook-safe, also before the collector has started. */
#pragma once

#include "experiments/format/scan.h"

#include <heapledger/extension.h>

void memory_owners_note(const void *start, size_t size, enum heapledger_owner owner);
void memory_owners_describe(struct exp_scan_request *request);
