/* The memory trace of an Erlang VM: imported, shown and exported again. */
#include "testsuite/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_import(data, size);
    return 0;
}
