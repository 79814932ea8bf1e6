#include "libcollector/follow/wrapped.h"

struct wrapped_functions wrapped;

void wrapped_resolve(void)
{
#define RESOLVE(name) wrapped.name = (__typeof__(name) *)symbols_next(#name).address;
    WRAPPED_FUNCTIONS(RESOLVE)
#undef RESOLVE
}
