/* The log of glibc's mtrace(): imported, shown and exported. */
#include "testsuite/fuzz/target.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char start[] = "= Start\n";
    if (size < strlen(start) || memcmp(data, start, strlen(start)) != 0)
        return -1; /* not for the corpus */
    fuzz_import(data, size);
    return 0;
}
