/* Packets, stacks and the other binary files of an experiment, through every view. */
#include "testsuite/fuzz/bundle.h"

#include "experiments/format/layout.h"
#include "experiments/format/levels.h"
#include "experiments/format/memory_reading.h"
#include "experiments/format/statistics.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    static const char *const names[] = {
        EXP_HEAP_FILE,  EXP_FRAME_FILE,   EXP_CONTROL_FILE, EXP_TREE_FILE,
        EXP_STATS_FILE, EXP_READING_FILE, EXP_LEVELS_FILE,  NULL};
    return bundle_mutate(data, size, max_size, seed, names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bundle_extract(data, size);
    fuzz_all_views(BUNDLE_EXPERIMENT, size);
    return 0;
}
