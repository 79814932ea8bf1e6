/* UCX, which MPI libraries load, watches mappings by overwriting the start of whichever mmap,
 * munmap and so on it finds first. Those are ours, and would never run again. So it is handed the
 * real functions instead: then both see every call. */
#include "libcollector/modules/heap/real.h"
#include "libcollector/modules/heap/symbols.h"

#include <dlfcn.h>
#include <heapledger/module.h>

/* The other arguments differ between releases, and are passed on unread. */
typedef int patch_function(void *target, void *second, void *third, void *fourth, void *fifth);
HEAPLEDGER_EXPORT patch_function ucm_bistro_patch;

enum { UCX_UNSUPPORTED = -22 };

static bool is_in_this_module(const void *address)
{
    struct dl_find_object self;
    return _dl_find_object(&real, &self) == 0 && address >= self.dlfo_map_start &&
           address < self.dlfo_map_end;
}

static void *behind_our_hook(void *function)
{
#define PASS_OVER(name)                                            \
    if (function == (void *)(name) && is_in_this_module(function)) \
        return (void *)real.name;
    REAL_MAPPING_FUNCTIONS(PASS_OVER)
#undef PASS_OVER
    return function;
}

int ucm_bistro_patch(void *target, void *second, void *third, void *fourth, void *fifth)
{
    real_ensure();
    /* Unlike dlsym, this also finds a library that was loaded with RTLD_LOCAL. */
    patch_function *patch = (patch_function *)symbols_next(__func__).address;
    return patch ? patch(behind_our_hook(target), second, third, fourth, fifth) : UCX_UNSUPPORTED;
}
