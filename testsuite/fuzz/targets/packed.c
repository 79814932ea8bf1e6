/* Packed chunks, through the reader, `unpack` and `pack`; and any bytes through the codec. */
#include "testsuite/fuzz/bundle.h"

#include "experiments/format/layout.h"
#include "experiments/pack/codec.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    static const char *const names[] = {EXP_PACKED_FILE, EXP_HEAP_FILE, NULL};
    return bundle_mutate(data, size, max_size, seed, names);
}

static void check_round_trip(const uint8_t *data, size_t size)
{
    static Heap_packet before[EXP_CHUNK_MAX_PACKETS], after[EXP_CHUNK_MAX_PACKETS];
    size_t count = MIN(size / sizeof *before, EXP_CHUNK_MAX_PACKETS), payload_size;
    if (!count)
        return;
    memcpy(before, data, count * sizeof *before);
    struct pack_codec *codec = pack_codec_create();
    const void *payload = pack_encode(codec, PACK_THOROUGHLY, before, count, &payload_size);
    if (!payload || !pack_decode(codec, payload, payload_size, after, count) ||
        memcmp(before, after, count * sizeof *before) != 0)
        abort();
    pack_codec_destroy(codec);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_round_trip(data, size);
    bundle_extract(data, size);
    fuzz_verb(NULL, (char *[]){"heapstat", BUNDLE_EXPERIMENT, NULL});
    fuzz_verb(size % 2 ? "pack" : "unpack", (char *[]){BUNDLE_EXPERIMENT, NULL});
    return 0;
}
