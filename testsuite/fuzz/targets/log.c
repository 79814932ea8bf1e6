/* log.xml and map.xml, through every view. */
#include "testsuite/fuzz/bundle.h"

#include "experiments/format/layout.h"

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    static const char *const names[] = {EXP_LOG_FILE, EXP_MAP_FILE, NULL};
    return bundle_mutate(data, size, max_size, seed, names);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bundle_extract(data, size);
    fuzz_all_views(BUNDLE_EXPERIMENT, size);
    return 0;
}
