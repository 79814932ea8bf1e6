/* Lossless packing of one chunk's packets. Every payload decodes on its own. */
#pragma once

#include "experiments/format/chunk.h"

#include <stdbool.h>
#include <stddef.h>

/* No payload is larger. */
#define PACK_MAX_PAYLOAD_SIZE (2 * EXP_CHUNK_MAX_SIZE)

static inline bool pack_is_record(const struct exp_packed_chunk *record)
{
    return record->magic == EXP_PACKED_MAGIC && record->id != 0 && record->packet_count != 0 &&
           record->packet_count <= EXP_CHUNK_MAX_PACKETS &&
           record->payload_size <= PACK_MAX_PAYLOAD_SIZE;
}

/* Working memory, for one thread at a time. */
struct pack_codec;

struct pack_codec *pack_codec_create(void);
void pack_codec_destroy(struct pack_codec *codec);

/* Thorough packing takes about twice as long, and leaves a tenth to a half less. */
enum pack_effort { PACK_THOROUGHLY, PACK_QUICKLY };

/* Packs 1 to EXP_CHUNK_MAX_PACKETS packets. The payload belongs to the codec and lasts until its
 * next use; NULL on failure. */
const void *pack_encode(struct pack_codec *codec, enum pack_effort effort,
                        const Heap_packet *packets, size_t count, size_t *payload_size);

/* Fills exactly `count` packets. False if the payload is damaged. */
bool pack_decode(struct pack_codec *codec, const void *payload, size_t payload_size,
                 Heap_packet *packets, size_t count);
