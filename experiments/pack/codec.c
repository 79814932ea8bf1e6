#include "experiments/pack/codec.h"

#include <stdlib.h>
#include <zstd.h>

struct pack_codec {
    char payload[ZSTD_COMPRESSBOUND(EXP_CHUNK_MAX_SIZE)];
};

struct pack_codec *pack_codec_create(void)
{
    return malloc(sizeof(struct pack_codec));
}

void pack_codec_destroy(struct pack_codec *codec)
{
    free(codec);
}

const void *pack_encode(struct pack_codec *codec, const Heap_packet *packets, size_t count,
                        size_t *payload_size)
{
    *payload_size =
        ZSTD_compress(codec->payload, sizeof codec->payload, packets, count * sizeof *packets, 1);
    return ZSTD_isError(*payload_size) ? NULL : codec->payload;
}

bool pack_decode(struct pack_codec *codec, const void *payload, size_t payload_size,
                 Heap_packet *packets, size_t count)
{
    (void)codec;
    size_t size = count * sizeof *packets;
    return ZSTD_decompress(packets, size, payload, payload_size) == size;
}
