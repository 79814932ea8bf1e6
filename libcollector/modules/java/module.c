/* The module's registration. In a process that starts no JVM, nothing else happens. */
#include "libcollector/include/decimal.h"
#include "libcollector/include/module_chain.h"
#include "libcollector/modules/java/bookkeeping.h"
#include "libcollector/modules/java/native_calls.h"
#include "libcollector/modules/java/objects.h"
#include "libcollector/modules/java/state.h"

#include <errno.h>
#include <sys/param.h>

static uint64_t choose_stack(struct heapledger_lane *lane, uint64_t first, uint64_t stack)
{
    /* A lane other than the first is a signal handler's, which may have interrupted us. */
    if (!java.jvmti || lane != lane->home)
        return stack;
    if (objects_pending_stack())
        return objects_pending_stack();
    size_t count;
    const uint64_t *frames = java.host->last_frames(lane, &count);
    if (bookkeeping_is_ours(frames, count))
        return 0;
    int saved_errno = errno;
    uint64_t longer = native_calls_stack(first, frames, count);
    errno = saved_errno;
    return longer ? longer : stack;
}

static int init(CollectorInterface *collector)
{
    java.host = &__collector_extension;
    java.collector = collector;
    if (!java.host)
        return COL_ERROR_EXPOPEN;
    java.depth = java.host->depth();
    java.sample_bytes = decimal_value(java.host->parameter("sample"));
    decimal_range(java.host->parameter("H"), &java.smallest, &java.too_large);
    return java_scratch_init() && java.host->add_stack_hook(choose_stack) == 0 ? COL_ERROR_NONE
                                                                               : COL_ERROR_EXPOPEN;
}

static int open_experiment(const char *directory)
{
    (void)directory;
    const char *heap = java.host->parameter("H");
    java.wants_objects = !heap || strcmp(heap, "off") != 0;
    java.is_recorded = java.wants_objects || java.host->parameter("live");
    return COL_ERROR_NONE;
}

/* A forked child has none of the JVM's threads: it would wait for a safepoint's end for ever. */
static int detach(void)
{
    java_set_running(false);
    java.is_recorded = false;
    return COL_ERROR_NONE;
}

static ModuleInterface module = {
    .description = "java",
    .initInterface = init,
    .openExperiment = open_experiment,
    .detachExperiment = detach,
};

void __collector_module_init(CollectorInterface *collector)
{
    collector->registerModule(&module);
    module_chain_go_on(collector);
}
