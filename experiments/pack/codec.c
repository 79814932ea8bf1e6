/* The second stage of packing: each column plain or through zstd, and a checksum. */
#include "experiments/pack/codec.h"

#include "experiments/base/memory.h"
#include "experiments/pack/columns.h"

#include <stdlib.h>
#include <string.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

/* What zstd called it before 1.5.1. */
#if ZSTD_VERSION_NUMBER < 10501
#define ZSTD_ps_enable ZSTD_lcm_huffman
#endif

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

/* Thorough packing takes two to three times as long. It is used while it saves a third, or while
 * quick packing leaves too much; otherwise it is tried again after some turns. */
enum { QUICK_TURNS = 63, MOST_TENTHS_PER_PACKET = 37 };
static const struct {
    enum effort quick, thorough;
} efforts[COLUMN_COUNT] = {
    [COLUMN_CODES] = {COUNT_BYTES, FIND_REPEATS}, [COLUMN_TIMES] = {COUNT_BYTES, COUNT_BYTES},
    [COLUMN_SIZES] = {STORE, FIND_REPEATS},       [COLUMN_STACKS] = {STORE, FIND_REPEATS},
    [COLUMN_ADDRESSES] = {STORE, FIND_REPEATS},   [COLUMN_REST] = {STORE, FIND_REPEATS},
};

struct pack_codec {
    unsigned quick_turns;
    ZSTD_CCtx *compressors[FIND_REPEATS + 1];
    ZSTD_DCtx *decompressor;
    struct columns columns;
    uint8_t payload[PACK_MAX_PAYLOAD_SIZE];
};

struct pack_codec *pack_codec_create(void)
{
    return mem_zeroed(1, sizeof(struct pack_codec));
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
    const uint8_t *at = payload + sizeof(uint32_t), *end = payload + size;
    uint64_t even = size, odd = 0, words[2];
    for (; end - at >= (ptrdiff_t)sizeof words; at += sizeof words) {
        memcpy(words, at, sizeof words);
        even = mix(even, words[0]);
        odd = mix(odd, words[1]);
    }
    for (; at < end; at++)
        odd = mix(odd, *at);
    return (uint32_t)mix(mix(even, 0), odd);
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

/* Returns the size that quick packing gives or, after thorough packing, about would have given. */
static size_t put_columns(struct pack_codec *codec, bool thoroughly, size_t *payload_size)
{
    struct payload_header header = {.version = PAYLOAD_VERSION};
    size_t size = sizeof header, quick_size = sizeof header;
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        enum effort effort = thoroughly ? efforts[column].thorough : efforts[column].quick;
        size_t plain = codec->columns.sizes[column];
        size_t written = put_column(codec, column, effort, codec->payload + size);
        header.sizes[column] = (uint32_t)written;
        if (written < plain)
            header.compressed |= 1 << column;
        size += written;
        quick_size += efforts[column].quick == STORE ? plain : written;
    }
    memcpy(codec->payload, &header, sizeof header);
    header.checksum = checksum(codec->payload, size);
    memcpy(codec->payload, &header, sizeof header);
    *payload_size = size;
    return quick_size;
}

static bool is_too_large(size_t size, size_t count)
{
    return size * 10 > count * MOST_TENTHS_PER_PACKET;
}

const void *pack_encode(struct pack_codec *codec, const Heap_packet *packets, size_t count,
                        size_t *payload_size)
{
    if (count == 0 || count > EXP_CHUNK_MAX_PACKETS)
        return NULL;
    columns_from_packets(&codec->columns, packets, count);
    if (codec->quick_turns > 0) {
        codec->quick_turns--;
        if (!is_too_large(put_columns(codec, false, payload_size), count))
            return codec->payload;
    }
    size_t quick_size = put_columns(codec, true, payload_size);
    bool was_worth_it = is_too_large(quick_size, count) || 3 * *payload_size < 2 * quick_size;
    codec->quick_turns = was_worth_it ? 0 : QUICK_TURNS;
    return codec->payload;
}

static bool get_column(struct pack_codec *codec, enum column column, bool is_compressed,
                       const uint8_t *in, size_t size)
{
    uint8_t *bytes = codec->columns.bytes[column];
    if (is_compressed) {
        if (!codec->decompressor && !(codec->decompressor = ZSTD_createDCtx()))
            mem_exhausted();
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
