/* What other preloaded modules can ask of the heap module. */
#pragma once

#include "experiments/format/packet.h"

#include <heapledger/extension.h>

/* If a module defines this, it is called inside the hook for each packet, also under `-H off`.
 * `thread`, `packet_size` and `packet_type` are not filled in. It must preserve errno.
 *
 * A free is seen before the real call. The release of a realloc or an unmap is seen after it, with
 * the time from before it, so another thread's acquisition of that address may be seen first. */
HEAPLEDGER_EXPORT void __heapledger_observe_heap(struct heapledger_lane *lane,
                                                 const Heap_packet *packet);

/* For a runtime's module, from its initInterface. Before each packet the heap module then calls
 * `count`, which must be hook-safe, and writes a GENERATION packet if the result has risen. */
HEAPLEDGER_EXPORT void __heapledger_count_generations(size_t (*count)(void));
