/* What the core asks of the module that hooks allocators, where it patches their entries. */
#pragma once

#include "experiments/format/patches.h"

#include <heapledger/module.h>

static inline void *patch_site_function(const struct exp_patch_site *site)
{
    return (void *)(site->plan.address - site->plan.patch.lead);
}

/* What to call in place of the function, before it is patched and ever after. */
static inline void *patch_site_original(const struct exp_patch_site *site)
{
    return (void *)(site->cell + ARCH_CELL_CODE);
}

/* The hook for a new site, whose way to the real function is ready. The site is the cell's tag. */
HEAPLEDGER_EXPORT void *__heapledger_hook_for(const struct exp_patch_site *site);
/* Once the binaries that the program starts with have been searched, unless that has
 * explained why the program's own malloc is not recorded. */
HEAPLEDGER_EXPORT void __heapledger_search_is_done(bool (*is_patched)(const void *function));
