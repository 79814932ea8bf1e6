/* The calls of live.h. Both libheapledger and live.so hold them, so that they work however a
 * foreign-function interface looks them up. */
#include "libcollector/include/live_service.h"

#define SERVE(call) (live_service_is_active() ? __heapledger_live.call : HEAPLEDGER_INACTIVE)

int heapledger_live_is_active(void)
{
    return live_service_is_active();
}

int heapledger_live_counters(struct heapledger_counters *counters, size_t size)
{
    return SERVE(counters(counters, size));
}

long heapledger_live_places(uint64_t min_bytes, struct heapledger_place *places, size_t capacity,
                            size_t size)
{
    return SERVE(places(min_bytes, places, capacity, size));
}

int heapledger_live_place(uint64_t id, struct heapledger_place *place, size_t size)
{
    return SERVE(place(id, place, size));
}

int heapledger_live_place_of(const void *block, struct heapledger_place *place, size_t size)
{
    return SERVE(place_of(block, place, size));
}

int heapledger_live_find(const char *name, struct heapledger_place *place, size_t size)
{
    return SERVE(find(name, place, size));
}

long heapledger_live_location(uint64_t id, char *text, size_t size)
{
    return SERVE(location(id, text, size));
}

long heapledger_live_blocks(uint64_t id, struct heapledger_block *blocks, size_t capacity,
                            size_t size)
{
    return SERVE(blocks(id, blocks, capacity, size));
}

int heapledger_live_reset(void)
{
    return SERVE(reset());
}

int heapledger_live_dump(int descriptor, enum heapledger_format format, uint64_t min_bytes)
{
    return SERVE(dump(descriptor, format, min_bytes));
}

int heapledger_live_suspend(void)
{
    return SERVE(suspend());
}

int heapledger_live_resume(void)
{
    return SERVE(resume());
}
