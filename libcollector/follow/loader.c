/* Wrappers of the loader's calls. */
#include "libcollector/arch/arch.h"
#include "libcollector/core/events.h"
#include "libcollector/core/objects.h"
#include "libcollector/core/process.h"
#include "libcollector/follow/wrapped.h"

#include ARCH_HEADER(jumping_wrapper.h)

__attribute__((used)) static void *before_dlopen(const char *file, int flags)
{
    process_ensure_started();
    if (file && (flags & RTLD_DEEPBIND) && !(flags & RTLD_NOLOAD))
        events_warn_about("bypassed", file,
                          "was opened with RTLD_DEEPBIND, so its own calls of malloc and free "
                          "bypass the profiler");
    return (void *)wrapped.dlopen;
}

__attribute__((used)) static void *before_dlmopen(Lmid_t space, const char *file, int flags)
{
    before_dlopen(file, flags);
    if (file && space != LM_ID_BASE)
        events_warn_about("bypassed", file,
                          "was opened with dlmopen, so it has a malloc of its own that the "
                          "profiler does not see");
    return (void *)wrapped.dlmopen;
}

DEFINE_JUMPING_WRAPPER(dlopen);
DEFINE_JUMPING_WRAPPER(dlmopen);

/* A module that hooks `free` sees unloads sooner, unless the program has a `free` of its own. */
HEAPLEDGER_EXPORT int dlclose(void *handle)
{
    process_ensure_started();
    int result = wrapped.dlclose(handle);
    if (process_state() == PROCESS_RECORDING)
        objects_check_unloads();
    return result;
}
