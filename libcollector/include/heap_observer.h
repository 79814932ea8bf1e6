/* What other preloaded modules can ask of the heap module. */
#pragma once

#include "experiments/format/packet.h"

#include <heapledger/extension.h>
#include <stdbool.h>

/* If a module defines this, it is called inside the hook for each packet, also under `-H off`.
 * `thread`, `packet_size` and `packet_type` are not filled in. It must preserve errno.
 * The packets of the heap segment, which are carriers, come with the collector's lock held.
 *
 * A free is seen before the real call. The release of a realloc or an unmap is seen after it, with
 * the time from before it, so another thread's acquisition of that address may be seen first. */
HEAPLEDGER_EXPORT void __heapledger_observe_heap(struct heapledger_lane *lane,
                                                 const Heap_packet *packet);

/* For a runtime's module, from its initInterface. Before each packet the heap module then calls
 * `count`, and writes a GENERATION packet if the result has risen. `count` must be hook-safe, and
 * may run with the collector's lock held. */
HEAPLEDGER_EXPORT void __heapledger_count_generations(size_t (*count)(void));

/* As CPython's PyMemAllocatorEx. A realloc to no bytes frees nothing. */
struct wrapped_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *old, size_t size);
    void (*free)(void *context, void *block);
};
enum { WRAPPED_ALLOCATOR_COUNT = 2 };

/* Replaces the functions with hooks that record each call and pass it on. The contexts stay, so a
 * thread may use old and new functions in any mix. `on_free` runs before each free, outside the
 * hook's guard. Hook-safe. */
HEAPLEDGER_EXPORT void
__heapledger_wrap_allocators(struct wrapped_allocator allocators[WRAPPED_ALLOCATOR_COUNT],
                             void (*on_free)(void));
/* For a stack hook: whether one of those hooks has called it. */
HEAPLEDGER_EXPORT bool __heapledger_is_in_wrapper(void);
