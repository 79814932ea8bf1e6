/* The second stage of packing: each column plain or through zstd, and a checksum. */
#include "experiments/pack/codec.h"

#include "experiments/pack/columns.h"

#include <stdlib.h>
#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#define PAYLOAD_VERSION 1
#define SMALLEST_COMPRESSED 48

struct payload_header {
    uint32_t checksum; /* of all that follows it */
    uint16_t version;
    uint16_t compressed; /* a bit for each column that is a zstd frame */
    uint32_t sizes[COLUMN_COUNT];
};
_Static_assert(sizeof(struct payload_header) == 32, "on-disk size");

enum effort { STORE, COUNT_BYTES, FIND_REPEATS };

struct pack_codec {
    ZSTD_CCtx *compressors[FIND_REPEATS + 1];
    ZSTD_DCtx *decompressor;
    struct columns columns;
    uint8_t payload[PACK_MAX_PAYLOAD_SIZE];
};

struct pack_codec *pack_codec_create(void)
{
    return calloc(1, sizeof(struct pack_codec));
}

void pack_codec_destroy(struct pack_codec *codec)
{
    if (!codec)
        return;
    ZSTD_freeCCtx(codec->compressors[COUNT_BYTES]);
    ZSTD_freeCCtx(codec->compressors[FIND_REPEATS]);
    ZSTD_freeDCtx(codec->decompressor);
    free(codec);
}

static uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return sum << 32 | sum >> 32;
}

static uint32_t checksum(const uint8_t *payload, size_t size)
{
    uint64_t sums[4] = {size, 0, 0, 0}, words[4];
    for (size_t at = sizeof(uint32_t); at < size; at += sizeof words) {
        if (size - at >= sizeof words)
            memcpy(words, payload + at, sizeof words);
        else
            memcpy(memset(words, 0, sizeof words), payload + at, size - at);
        for (int i = 0; i < 4; i++)
            sums[i] = mix(sums[i], words[i]);
    }
    return (uint32_t)mix(mix(mix(mix(0, sums[0]), sums[1]), sums[2]), sums[3]);
}

static ZSTD_CCtx *compressor_for(struct pack_codec *codec, enum effort effort)
{
    if (codec->compressors[effort])
        return codec->compressors[effort];
    ZSTD_CCtx *compressor = codec->compressors[effort] = ZSTD_createCCtx();
    if (!compressor)
        return NULL;
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, 7);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, effort == COUNT_BYTES ? 6 : 11);
    if (effort == COUNT_BYTES) {
        /* Huffman coding alone: the search for repeats strides over the whole input. */
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_targetLength, ZSTD_TARGETLENGTH_MAX);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    }
    return compressor;
}

/* Returns the bytes written, which are never more than the column has. */
static size_t put_column(struct pack_codec *codec, enum column column, enum effort effort,
                         uint8_t *out)
{
    const uint8_t *bytes = codec->columns.bytes[column];
    size_t size = codec->columns.sizes[column];
    ZSTD_CCtx *compressor =
        effort != STORE && size >= SMALLEST_COMPRESSED ? compressor_for(codec, effort) : NULL;
    size_t written =
        compressor ? ZSTD_compress2(compressor, out, ZSTD_compressBound(size), bytes, size) : size;
    if (!ZSTD_isError(written) && written < size)
        return written;
    memcpy(out, bytes, size);
    return size;
}

const void *pack_encode(struct pack_codec *codec, const Heap_packet *packets, size_t count,
                        size_t *payload_size)
{
    if (count == 0 || count > EXP_CHUNK_MAX_PACKETS)
        return NULL;
    columns_from_packets(&codec->columns, packets, count);
    struct payload_header header = {.version = PAYLOAD_VERSION};
    size_t size = sizeof header;
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        size_t written = put_column(codec, column, COUNT_BYTES, codec->payload + size);
        header.sizes[column] = (uint32_t)written;
        if (written < codec->columns.sizes[column])
            header.compressed |= 1 << column;
        size += written;
    }
    memcpy(codec->payload, &header, sizeof header);
    header.checksum = checksum(codec->payload, size);
    memcpy(codec->payload, &header, sizeof header);
    *payload_size = size;
    return codec->payload;
}

static bool get_column(struct pack_codec *codec, enum column column, bool is_compressed,
                       const uint8_t *in, size_t size)
{
    uint8_t *bytes = codec->columns.bytes[column];
    if (is_compressed) {
        if (!codec->decompressor && !(codec->decompressor = ZSTD_createDCtx()))
            return false;
        size = ZSTD_decompressDCtx(codec->decompressor, bytes, COLUMN_CAPACITY, in, size);
    } else if (size <= COLUMN_CAPACITY) {
        memcpy(bytes, in, size);
    }
    codec->columns.sizes[column] = size;
    return !ZSTD_isError(size) && size <= COLUMN_CAPACITY;
}

bool pack_decode(struct pack_codec *codec, const void *payload, size_t payload_size,
                 Heap_packet *packets, size_t count)
{
    struct payload_header header;
    if (count == 0 || count > EXP_CHUNK_MAX_PACKETS || payload_size < sizeof header)
        return false;
    memcpy(&header, payload, sizeof header);
    if (header.version != PAYLOAD_VERSION)
        return false;
    size_t at = sizeof header;
    for (enum column column = 0; column < COLUMN_COUNT; at += header.sizes[column++])
        if (header.sizes[column] > payload_size - at ||
            !get_column(codec, column, header.compressed >> column & 1,
                        (const uint8_t *)payload + at, header.sizes[column]))
            return false;
    /* The checksum comes last, so that a fuzzer reaches what lies before. */
    return at == payload_size && columns_to_packets(&codec->columns, packets, count) &&
           header.checksum == checksum(payload, payload_size);
}
