/* Lets one other preloaded module see the heap module's packets as they are made. */
#pragma once

#include "experiments/packet.h"

#include <heapledger/extension.h>

/* If a module defines this, it is called inside the hook for each packet, also under `-H off`.
 * `thread`, `packet_size` and `packet_type` are not filled in. It must preserve errno.
 *
 * A free is seen before the real call. The release of a realloc or an unmap is seen after it, with
 * the time from before it, so another thread's acquisition of that address may be seen first. */
HEAPLEDGER_EXPORT void __heapledger_observe_heap(struct heapledger_lane *lane,
                                                 const Heap_packet *packet);
