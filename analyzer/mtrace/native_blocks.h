/* The malloc blocks of a native process, as entries that emem can follow: it dies on a free of an
 * unknown address and on an address that is allocated twice. */
#pragma once

#include "analyzer/mtrace/native_stream.h"
#include "analyzer/mtrace/native_types.h"
#include "experiments/base/id_map.h"

/* Starts zeroed, but for `stream` and `types`. */
struct native_blocks {
    struct native_stream *stream;
    struct native_types *types;
    struct id_map live;    /* size and type, by address */
    struct id_map aliases; /* the address on the wire, where that is another */
    /* Blocks that a realloc has left, while its result is still to come. */
    struct held_block *held;
    size_t held_count;
    uint64_t held_bytes, live_bytes, peak_bytes;
    uint64_t huge_count; /* blocks of 4 GiB or more */
};

void native_blocks_take(struct native_blocks *blocks, const Heap_packet *packet);
/* Writes what is still held back, and releases the memory. */
void native_blocks_finish(struct native_blocks *blocks);
