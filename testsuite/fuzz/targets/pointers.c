/* Pointer snapshots. Checksums would turn away nearly every mutation, so a bundle may hold the
 * first snapshot's payload uncompressed, and this packs and seals it. */
#include "testsuite/fuzz/bundle.h"

#include "experiments/base/memory.h"
#include "experiments/pack/scan_layout.h"
#include "experiments/read/files.h"

#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#define PAYLOAD_FILE "payload"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    static const char *const names[] = {EXP_SCAN_FILE, PAYLOAD_FILE, NULL};
    return bundle_mutate(data, size, max_size, seed, names);
}

static void pack_payload(int plain_file, int scan_file)
{
    struct exp_scan_header header = {0};
    size_t size = exp_file_size(plain_file), room = ZSTD_compressBound(size);
    char *plain = mem_zeroed(size, 1), *packed = mem_zeroed(room, 1);
    exp_read_at(scan_file, &header, sizeof header, 0);
    header.size = ZSTD_compress(packed, room, plain, exp_read_at(plain_file, plain, size, 0), 1);
    exp_scan_seal(&header);
    unlink(BUNDLE_EXPERIMENT "/" EXP_SCAN_FILE);
    fuzz_write(BUNDLE_EXPERIMENT "/" EXP_SCAN_FILE, &header, sizeof header, 0);
    fuzz_write(BUNDLE_EXPERIMENT "/" EXP_SCAN_FILE, packed, header.size, sizeof header);
    free(packed);
    free(plain);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bundle_extract(data, size);
    int plain_file = exp_open_in(BUNDLE_EXPERIMENT, PAYLOAD_FILE);
    int scan_file = exp_open_in(BUNDLE_EXPERIMENT, EXP_SCAN_FILE);
    if (plain_file >= 0 && scan_file >= 0)
        pack_payload(plain_file, scan_file);
    exp_close_file(plain_file);
    exp_close_file(scan_file);
    fuzz_verb(NULL,
              (char *[]){"summary", "lost", "holders", size % 2 ? "--format=text" : "--format=json",
                         BUNDLE_EXPERIMENT, NULL});
    return 0;
}
