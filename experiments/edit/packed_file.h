/* The records of an open `heaptrace.packed`. Failures set errno; damage is EBADMSG. */
#pragma once

#include "experiments/pack/codec.h"

struct packed_entry {
    struct exp_packed_chunk record;
    uint64_t payload_offset;
};

/* The whole records, in order of their ids. Release `entries` with free(), also after a failure. */
struct packed_index {
    struct packed_entry *entries;
    size_t count;
    uint64_t end; /* of the last whole record */
};

bool packed_index_read(struct packed_index *index, int file);
bool packed_index_has(const struct packed_index *index, uint64_t id);

/* Records that are to be written together: a large write costs a third as much for each byte. */
#define PACKED_BATCH_GOAL (128 * 1024)
struct packed_batch {
    size_t size;
    uint8_t bytes[PACKED_BATCH_GOAL + sizeof(struct exp_packed_chunk) + PACK_MAX_PAYLOAD_SIZE];
};

static inline bool packed_batch_is_full(const struct packed_batch *batch)
{
    return batch->size >= PACKED_BATCH_GOAL;
}

/* Adds the chunk's first `count` packets, at least one, to a batch that is not full. */
void packed_batch_add(struct packed_batch *batch, struct pack_codec *codec, enum pack_effort effort,
                      struct exp_chunk *chunk, size_t count);
/* Empties it, writes at `*end` and moves that on. After a failure the file ends at `*end` again. */
bool packed_batch_write(struct packed_batch *batch, int file, uint64_t *end);
