#include "libcollector/follow/wrapped.h"

struct wrapped_functions wrapped;

void wrapped_resolve(void)
{
#define RESOLVE(name) wrapped.name = (__typeof__(name) *)symbols_next(#name).address;
    WRAPPED_FUNCTIONS(RESOLVE)
#undef RESOLVE
}

void *wrapped_hook_for(const struct exp_patch_site *site)
{
    switch (site->plan.function) {
#define HOOK(name)                                \
    case EXP_FUNCTION_##name:                     \
        wrapped.name = patch_site_original(site); \
        return symbols_own(#name).address;
        EXP_FOLLOWED_CALLS(HOOK)
#undef HOOK
    default:
        return NULL;
    }
}
