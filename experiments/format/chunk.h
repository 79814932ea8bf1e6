/* Chunks: the pieces of `heaptrace` that one thread fills at a time, and their packed form.
 *
 * A chunk starts on a multiple of EXP_BLOCK_SIZE with its header. Heap_packets follow in time
 * order, up to the first whose packet_size is 0. A lane is the series of chunks that one writer
 * fills: in order of their ids, its packets are in time order. Threads inherit dead threads' lanes.
 *
 * Writer:  FREE or fresh -> OPEN (fields first, then id, then state) -> SEALED -> ABANDONED
 * Packer:  appends the packed record; sets id to 0; clears the packets; SEALED -> FREE.
 *          An ABANDONED chunk is no longer mapped by its writer: it is punched out instead.
 * Both leave SEALED by compare-and-swap. A reader ignores a chunk whose id is 0 or also packed. */
#pragma once

#include "experiments/format/packet.h"

#include <stdbool.h>

#define EXP_CHUNK_MIN_SIZE EXP_BLOCK_SIZE
#define EXP_CHUNK_MAX_SIZE (256 * 1024)

enum exp_chunk_state {
    EXP_CHUNK_OPEN = 1,
    EXP_CHUNK_SEALED,
    EXP_CHUNK_ABANDONED,
    EXP_CHUNK_FREE,
};

struct exp_chunk {
    uint16_t packet_size;
    uint16_t packet_type; /* EXP_PACKET_CHUNK */
    uint32_t size;        /* of the whole chunk; never changes */
    uint64_t id;          /* 1, 2, 3... within a process */
    uint32_t lane;
    uint32_t state;
    /* Not 0: a call in progress may still publish a packet as early as this. */
    uint64_t pending_time;
    uint64_t reserved[4];
};
_Static_assert(sizeof(struct exp_chunk) == 64, "on-disk size");

#define EXP_CHUNK_MAX_PACKETS \
    ((EXP_CHUNK_MAX_SIZE - sizeof(struct exp_chunk)) / sizeof(Heap_packet))

static inline bool exp_is_chunk(const struct exp_chunk *chunk)
{
    return chunk->packet_type == EXP_PACKET_CHUNK && chunk->packet_size == sizeof *chunk &&
           chunk->size >= EXP_CHUNK_MIN_SIZE && chunk->size <= EXP_CHUNK_MAX_SIZE &&
           chunk->size % EXP_CHUNK_MIN_SIZE == 0;
}

static inline Heap_packet *exp_chunk_packets(struct exp_chunk *chunk)
{
    return (Heap_packet *)(chunk + 1);
}

/* `heaptrace.packed` is a run of these, each followed by its payload, in any order of ids.
 * A last record that is cut short does not count: its chunk is still in `heaptrace`. */
#define EXP_PACKED_MAGIC UINT32_C(0x4b504c48) /* "HLPK" */

struct exp_packed_chunk {
    uint32_t magic;
    uint32_t payload_size;
    uint64_t id;
    uint32_t lane;
    uint32_t packet_count; /* at most EXP_CHUNK_MAX_PACKETS */
    uint64_t first_time;
    uint64_t last_time;
};
_Static_assert(sizeof(struct exp_packed_chunk) == 40, "on-disk size");
