#include "libcollector/modules/java/state.h"

enum { MARKS_PER_STACK = 4 };

struct java java;

static unsigned scratch_key;

static size_t stack_capacity(void)
{
    return 2 * java.depth + MARKS_PER_STACK;
}

bool java_scratch_init(void)
{
    scratch_key =
        java.collector->createKey((java.depth + 1) * sizeof(jvmtiFrameInfo) +
                                      (java.depth + 1 + stack_capacity()) * sizeof(uint64_t),
                                  NULL, NULL);
    return scratch_key != COLLECTOR_TSD_INVALID_KEY;
}

bool java_scratch(struct java_scratch *scratch)
{
    scratch->locations = java.collector->getKey(scratch_key);
    if (!scratch->locations)
        return false;
    scratch->callers = (uint64_t *)(scratch->locations + java.depth + 1);
    scratch->stack = scratch->callers + java.depth + 1;
    return true;
}
