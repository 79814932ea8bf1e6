#include "analyzer/mtrace/native_blocks.h"

#include <stdlib.h>
#include <sys/param.h>

enum { TYPE_BITS = 16, ALIAS_SHIFT = 48, MAX_HELD = 4096 };
#define MAX_TRACKED_SIZE (UINT64_MAX >> TYPE_BITS)

struct block {
    uint64_t wire_address; /* 0: no block */
    uint64_t size;
    uint16_t type;
};

struct held_block {
    struct block block;
    uint32_t thread;
};

static void put(struct native_blocks *blocks, enum mtrace_tag tag, struct block block, uint64_t old)
{
    struct mtrace_entry entry;
    entry.tag = tag;
    entry.field[MTRACE_TYPE] = block.type;
    entry.field[MTRACE_NEW] = block.wire_address;
    entry.field[MTRACE_SIZE] = block.size;
    entry.field[MTRACE_OLD] = old;
    native_stream_put(blocks->stream, &entry);
}

static void put_free(struct native_blocks *blocks, struct block block)
{
    if (block.wire_address)
        put(blocks, MTRACE_FREE, block, block.wire_address);
}

static struct block take_live(struct native_blocks *blocks, uint64_t address)
{
    uint64_t value = address ? id_map_remove(&blocks->live, address) : 0;
    if (!value)
        return (struct block){0};
    uint64_t alias = blocks->aliases.count ? id_map_remove(&blocks->aliases, address) : 0;
    blocks->live_bytes -= value >> TYPE_BITS;
    return (struct block){alias ? alias : address, value >> TYPE_BITS, (uint16_t)value};
}

static struct block take_held(struct native_blocks *blocks, size_t index)
{
    struct block block = blocks->held[index].block;
    blocks->held[index] = blocks->held[--blocks->held_count];
    blocks->held_bytes -= block.size;
    return block;
}

static struct block take_held_by(struct native_blocks *blocks, uint32_t thread)
{
    for (size_t i = 0; i < blocks->held_count; i++) {
        if (blocks->held[i].thread == thread)
            return take_held(blocks, i);
    }
    return (struct block){0};
}

static void release(struct native_blocks *blocks, const Heap_packet *packet)
{
    struct block block = take_live(blocks, packet->address);
    if (!(packet->flags & EXP_FLAG_PAIRED) || !block.wire_address ||
        blocks->held_count == MAX_HELD) {
        put_free(blocks, block);
        return;
    }
    if (!blocks->held)
        blocks->held = mem_zeroed(MAX_HELD, sizeof *blocks->held);
    blocks->held[blocks->held_count++] = (struct held_block){block, packet->thread};
    blocks->held_bytes += block.size;
}

/* On the wire a held block is still live, so one that takes its address needs another. */
static uint64_t choose_wire_address(struct native_blocks *blocks, uint64_t address)
{
    uint64_t wire_address = address;
    for (size_t i = 0; i < blocks->held_count;) {
        bool taken = blocks->held[i].block.wire_address == wire_address;
        wire_address += (uint64_t)taken << ALIAS_SHIFT;
        i = taken ? 0 : i + 1;
    }
    if (wire_address != address)
        id_map_put(&blocks->aliases, address, wire_address);
    return wire_address;
}

static void acquire(struct native_blocks *blocks, const Heap_packet *packet, struct block old)
{
    bool is_realloc = packet->type == EXP_HEAP_REALLOC;
    /* emem takes any realloc to size 0 for a free. */
    if (!is_realloc || !packet->size) {
        put_free(blocks, old);
        is_realloc = false;
    }
    if (id_map_get(&blocks->live, packet->address))
        put_free(blocks, take_live(blocks, packet->address));

    uint64_t size = MIN(packet->size, MAX_TRACKED_SIZE);
    blocks->live_bytes += size;
    blocks->peak_bytes = MAX(blocks->peak_bytes, blocks->live_bytes);
    while (blocks->held_count && blocks->live_bytes + blocks->held_bytes > blocks->peak_bytes)
        put_free(blocks, take_held(blocks, 0));

    struct block block = {choose_wire_address(blocks, packet->address), packet->size,
                          native_types_of(blocks->types, packet)};
    id_map_put(&blocks->live, packet->address, size << TYPE_BITS | block.type);
    blocks->huge_count += size > UINT32_MAX;
    put(blocks, is_realloc ? MTRACE_REALLOC : MTRACE_ALLOC, block, old.wire_address);
}

void native_blocks_take(struct native_blocks *blocks, const Heap_packet *packet)
{
    struct block old = take_held_by(blocks, packet->thread);
    if (packet->type != EXP_HEAP_REALLOC || !(packet->flags & EXP_FLAG_PAIRED)) {
        put_free(blocks, old);
        old = (struct block){0};
    }
    if (packet->type == EXP_HEAP_FREE) {
        release(blocks, packet);
    } else if (packet->address && !(packet->flags & EXP_FLAG_FAILED)) {
        if (!old.wire_address && packet->type == EXP_HEAP_REALLOC)
            old = take_live(blocks, packet->old_address);
        acquire(blocks, packet, old);
    } else {
        put_free(blocks, old);
        /* emem would count a failed realloc at its new size. */
        if (packet->type == EXP_HEAP_ALLOC)
            put(blocks, MTRACE_ALLOC,
                (struct block){0, packet->size, native_types_of(blocks->types, packet)}, 0);
    }
}

void native_blocks_finish(struct native_blocks *blocks)
{
    while (blocks->held_count)
        put_free(blocks, take_held(blocks, 0));
    free(blocks->held);
    id_map_clear(&blocks->live);
    id_map_clear(&blocks->aliases);
}
