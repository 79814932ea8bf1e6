/* The collector calls only the first __collector_module_init, so each module calls the next. */
#pragma once

#include <dlfcn.h>
#include <heapledger/module.h>

static inline void module_chain_go_on(CollectorInterface *collector)
{
    void (*next)(CollectorInterface *) =
        (void (*)(CollectorInterface *))dlsym(RTLD_NEXT, "__collector_module_init");
    if (next)
        next(collector);
}
