/* Finding the chunks of an open `heaptrace`. Failures set errno. */
#pragma once

#include "experiments/format/chunk.h"

#include <stdbool.h>
#include <stddef.h>

struct chunk_walk {
    int file;
    uint64_t next;           /* where the search goes on */
    uint64_t offset;         /* of the chunk found last */
    struct exp_chunk header; /* of that chunk */
};

enum chunk_step { CHUNK_FOUND, CHUNK_END, CHUNK_ERROR };

/* Skips holes. Anything else that is no chunk within `end` is the error EBADMSG. */
enum chunk_step chunk_walk_next(struct chunk_walk *walk, uint64_t end);

/* Room for one chunk of any size. */
union chunk_buffer {
    struct exp_chunk header;
    char bytes[EXP_CHUNK_MAX_SIZE];
};

static inline size_t chunk_capacity(uint32_t size)
{
    return (size - sizeof(struct exp_chunk)) / sizeof(Heap_packet);
}

/* The published packets of a chunk of `size` bytes. */
size_t chunk_packet_count(struct exp_chunk *chunk, uint32_t size);
