#include "libcollector/core/next.h"

struct next_functions next;

void next_resolve(void)
{
#define RESOLVE(name) next.name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);
    WRAPPED_FUNCTIONS(RESOLVE)
#undef RESOLVE
}
