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

/* Writes the chunk's first `count` packets at `*end` and moves that on. After a failure the file
 * ends at `*end` again. */
bool packed_append(int file, uint64_t *end, struct pack_codec *codec, enum pack_effort effort,
                   struct exp_chunk *chunk, size_t count);
