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

enum method { COUNT_BYTES, FIND_REPEATS };

/* Quick packing leaves at most this many tenths of a byte for a packet, if it can. Every so often a
 * chunk is packed thoroughly, to learn how well each column shrinks. */
enum { MOST_TENTHS_PER_PACKET = 38, QUICK_TURNS = 63 };
/* The share of a column that zstd leaves, in 256ths. A column that shrinks to less than the first
 * takes little more time to compress than to write. One above the second is not worth trying. */
enum { WHOLE = 256, REPETITIVE = WHOLE / 8, NOISY = WHOLE - WHOLE / 16 };

/* What goes into the payload for a column. */
struct stored_column {
    const uint8_t *bytes;
    size_t size;
};

struct pack_codec {
    unsigned quick_turns;
    unsigned shares[COLUMN_COUNT]; /* when each was last compressed */
    ZSTD_CCtx *compressors[FIND_REPEATS + 1];
    ZSTD_DCtx *decompressor;
    struct columns columns;
    uint8_t compressed[COLUMN_COUNT][ZSTD_COMPRESSBOUND(COLUMN_CAPACITY)];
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

static ZSTD_CCtx *compressor_for(struct pack_codec *codec, enum method method)
{
    if (codec->compressors[method])
        return codec->compressors[method];
    ZSTD_CCtx *compressor = codec->compressors[method] = ZSTD_createCCtx();
    if (!compressor)
        return NULL;
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_minMatch, 7);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_hashLog, method == COUNT_BYTES ? 6 : 11);
    if (method == COUNT_BYTES) {
        /* Huffman coding alone: the search for repeats strides over the whole input. */
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_targetLength, ZSTD_TARGETLENGTH_MAX);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    }
    return compressor;
}

/* Leaves the column as it is unless that makes it smaller. */
static void compress_column(struct pack_codec *codec, enum column column, enum method method,
                            struct stored_column *stored)
{
    uint8_t *out = codec->compressed[column];
    ZSTD_CCtx *compressor =
        stored->size >= SMALLEST_COMPRESSED ? compressor_for(codec, method) : NULL;
    if (!compressor)
        return;
    size_t written = ZSTD_compress2(compressor, out, sizeof codec->compressed[column],
                                    stored->bytes, stored->size);
    bool is_smaller = !ZSTD_isError(written) && written < stored->size;
    codec->shares[column] = is_smaller ? (unsigned)(written * WHOLE / stored->size) : WHOLE;
    if (is_smaller)
        *stored = (struct stored_column){out, written};
}

static void compress_thoroughly(struct pack_codec *codec, struct stored_column *stored)
{
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        compress_column(codec, column, column == COLUMN_TIMES ? COUNT_BYTES : FIND_REPEATS,
                        &stored[column]);
}

/* The bytes that compressing it should save, for the time that it takes. A call of zstd costs about
 * as much as one byte for each packet. */
static size_t merit_of(const struct pack_codec *codec, enum column column, size_t count)
{
    size_t size = codec->columns.sizes[column];
    return size * (WHOLE - codec->shares[column]) / (size + count);
}

static bool is_too_large(const struct stored_column *stored, size_t count)
{
    size_t size = sizeof(struct payload_header);
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        size += stored[column].size;
    return size * 10 > count * MOST_TENTHS_PER_PACKET;
}

/* The repetitive columns, and then as few others as it takes. */
static void compress_quickly(struct pack_codec *codec, struct stored_column *stored, size_t count)
{
    size_t merits[COLUMN_COUNT] = {0};
    for (enum column column = 0; column < COLUMN_COUNT; column++) {
        if (codec->shares[column] < REPETITIVE)
            compress_column(codec, column, FIND_REPEATS, &stored[column]);
        else if (codec->shares[column] <= NOISY)
            merits[column] = merit_of(codec, column, count);
    }
    while (is_too_large(stored, count)) {
        enum column best = 0;
        for (enum column column = 1; column < COLUMN_COUNT; column++)
            best = merits[column] > merits[best] ? column : best;
        if (merits[best] == 0)
            return;
        merits[best] = 0;
        bool has_few_values = best == COLUMN_CODES || best == COLUMN_TIMES;
        compress_column(codec, best, has_few_values ? COUNT_BYTES : FIND_REPEATS, &stored[best]);
    }
}

static size_t put_payload(struct pack_codec *codec, const struct stored_column *stored)
{
    struct payload_header header = {.version = PAYLOAD_VERSION};
    size_t size = sizeof header;
    for (enum column column = 0; column < COLUMN_COUNT; size += stored[column++].size) {
        memcpy(codec->payload + size, stored[column].bytes, stored[column].size);
        header.sizes[column] = (uint32_t)stored[column].size;
        if (stored[column].bytes == codec->compressed[column])
            header.compressed |= 1 << column;
    }
    memcpy(codec->payload, &header, sizeof header);
    header.checksum = checksum(codec->payload, size);
    memcpy(codec->payload, &header, sizeof header);
    return size;
}

const void *pack_encode(struct pack_codec *codec, enum pack_effort effort,
                        const Heap_packet *packets, size_t count, size_t *payload_size)
{
    if (count == 0 || count > EXP_CHUNK_MAX_PACKETS)
        return NULL;
    columns_from_packets(&codec->columns, packets, count);
    struct stored_column stored[COLUMN_COUNT];
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        stored[column] =
            (struct stored_column){codec->columns.bytes[column], codec->columns.sizes[column]};
    if (effort == PACK_QUICKLY && codec->quick_turns > 0) {
        codec->quick_turns--;
        compress_quickly(codec, stored, count);
    } else {
        /* A short chunk says little about the next. */
        codec->quick_turns = (unsigned)(QUICK_TURNS * count / EXP_CHUNK_MAX_PACKETS);
        compress_thoroughly(codec, stored);
    }
    *payload_size = put_payload(codec, stored);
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
