#include "libcollector/core/next.h"

struct next_functions next;

void next_resolve(void)
{
#define RESOLVE(name) next.name = (__typeof__(name) *)symbols_next(#name).address;
    WRAPPED_FUNCTIONS(RESOLVE)
#undef RESOLVE
}
