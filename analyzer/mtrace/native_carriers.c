#include "analyzer/mtrace/native_carriers.h"

/* A range's value is its user, and above that a serial number that its remainders keep. */
enum { USER_BITS = 16 };

static void put(struct native_carriers *carriers, enum mtrace_tag tag, const struct range *range)
{
    struct mtrace_entry entry = {.tag = tag};
    entry.field[MTRACE_USER] = (uint16_t)range->value;
    entry.field[MTRACE_NEW] = entry.field[MTRACE_OLD] = range->start;
    entry.field[MTRACE_SIZE] = range->size;
    native_stream_put(carriers->stream, &entry);
}

/* The format frees only whole carriers: what lies before a hole shrinks, what lies after is new. */
static void put_hole(void *context, const struct range *hole, unsigned remainders)
{
    (void)remainders;
    struct native_carriers *carriers = context;
    const struct range *before = range_set_find(&carriers->live, hole->start - 1);
    const struct range *after = range_set_find(&carriers->live, hole->start + hole->size);
    if (before && before->value == hole->value)
        put(carriers, MTRACE_CARRIER_REALLOC, before);
    else
        put(carriers, MTRACE_CARRIER_FREE, hole);
    if (after && after->value == hole->value)
        put(carriers, MTRACE_CARRIER_ALLOC, after);
}

void native_carriers_take(struct native_carriers *carriers, const Heap_packet *packet)
{
    struct range_set *live = &carriers->live;
    if (!packet->address || packet->size >= UINT64_MAX - packet->address)
        return;
    const struct range *same = range_set_find(live, packet->address);
    uint64_t old_size = same && same->start == packet->address ? same->size : 0;
    if (packet->type == EXP_HEAP_FREE || packet->type == EXP_HEAP_UNMAP || !packet->size) {
        range_set_remove(live, packet->address, packet->size ? packet->size : old_size, put_hole,
                         carriers);
        return;
    }
    bool resized = packet->type == EXP_HEAP_REALLOC && old_size;
    if (resized)
        range_set_remove(live, packet->address, old_size, NULL, NULL);
    range_set_remove(live, packet->address, packet->size, put_hole, carriers);
    uint16_t user = exp_flags_kind(packet->flags) == EXP_KIND_MMAP ? NATIVE_MMAP : NATIVE_MALLOC;
    struct range range = {packet->address, packet->size, ++carriers->serial << USER_BITS | user};
    range_set_add(live, range);
    put(carriers, resized ? MTRACE_CARRIER_REALLOC : MTRACE_CARRIER_ALLOC, &range);
}

void native_carriers_deinit(struct native_carriers *carriers)
{
    range_set_clear(&carriers->live, NULL, NULL);
}
