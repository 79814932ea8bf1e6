/* The heap module's registration and lifecycle. */
#include "experiments/format/layout.h"
#include "experiments/write/log.h"
#include "libcollector/bind/symbols.h"
#include "libcollector/include/decimal.h"
#include "libcollector/include/module_chain.h"
#include "libcollector/include/patch_hooks.h"
#include "libcollector/modules/heap/hooks_cxx.h"
#include "libcollector/modules/heap/hooks_extra.h"
#include "libcollector/modules/heap/observers.h"
#include "libcollector/modules/heap/plain_host.h"
#include "libcollector/modules/heap/real.h"
#include "libcollector/modules/heap/record.h"
#include "libcollector/modules/heap/sampling.h"
#include "libcollector/modules/heap/segment.h"

static CollectorModule handle = COLLECTOR_MODULE_ERR;
static bool is_enabled = true;

/* NULL in a collector that is not ours. */
static const struct heapledger_extension *const extension = &__collector_extension;

static bool is_on(const char *key)
{
    const char *value = extension->parameter(key);
    return value && strcmp(value, "on") == 0;
}

static void read_parameters(void)
{
    const char *sizes = extension->parameter("H");
    is_enabled = !sizes || strcmp(sizes, "off") != 0;
    decimal_range(sizes, &recorder.smallest, &recorder.too_large);
    uint64_t mean = decimal_value(extension->parameter("sample"));
    const char *seed = extension->parameter("seed");
    if (mean)
        sampling_init(seed != NULL, decimal_value(seed));
    recorder.sampling_mean = mean;
    recorder.is_sampling = mean != 0;
    recorder.clears_blocks = is_on("scan");
    recorder.has_free_stacks = is_on("free_stacks");
    recorder.is_unusual = mean || recorder.clears_blocks || recorder.has_free_stacks;
    recorder.is_selective = mean || recorder.smallest || recorder.too_large;
}

static int init(CollectorInterface *collector)
{
    static const char *const entry_names[EXP_ENTRY_COUNT] = {
#define ENTRY_NAME(id, name) name,
        EXP_ENTRY_POINTS(ENTRY_NAME)
#undef ENTRY_NAME
    };
    real_ensure();
    recorder.collector = collector;
    if (!extension)
        return COL_ERROR_NONE;
    read_parameters();
    recorder.no_stack = EXP_STACK_NONE;
    for (size_t i = 0; i < EXP_ENTRY_COUNT; i++)
        recorder.entry_frames[i] = extension->name_frame(entry_names[i], "entry", NULL, 0);
    recorder.process = extension->claim_lanes(handle);
    if (!recorder.process)
        return COL_ERROR_HEAPINIT;
    recorder.host = observers_init(is_enabled) ? extension : NULL;
    return COL_ERROR_NONE;
}

static void warn_of_shadow(void)
{
    char buffer[512];
    struct exp_text text = exp_text_in(buffer, sizeof buffer);
    exp_text_add(&text, *real_calls.shadowed_by ? real_calls.shadowed_by : "the executable");
    exp_text_add(&text, " defines its own malloc or free, which comes before the profiler's: only "
                        "the calls that it passes on to the next malloc are recorded");
    extension->warn(EXP_PATCH_WARNING_CODE, buffer);
}

void __heapledger_search_is_done(bool (*is_patched)(const void *function))
{
    if (real_calls.shadowed_by && recorder.host && !is_patched(real_calls.shadow))
        warn_of_shadow();
}

static int open_experiment(const char *directory)
{
    static char profile[EXP_LOG_HEAP_LAYOUT_SIZE];
    (void)directory;
    recorder.collector->writeLog((char *)exp_log_heap_layout(profile, sizeof profile));
    segment_start();
    if (!extension)
        plain_host_attach(handle);
    return COL_ERROR_NONE;
}

/* Our own collector decides by the lanes that it hands out, and goes on past the exit handlers. */
static int start(void)
{
    if (!extension)
        plain_host_set_collecting(true);
    return COL_ERROR_NONE;
}

static int stop(void)
{
    if (!extension)
        plain_host_set_collecting(false);
    return COL_ERROR_NONE;
}

static int detach(void)
{
    if (!extension)
        plain_host_detach();
    if (recorder.is_sampling)
        sampling_restart();
    observers_restart();
    return COL_ERROR_NONE;
}

static ModuleInterface module = {
    .description = EXP_HEAP_FILE,
    .initInterface = init,
    .openExperiment = open_experiment,
    .startDataCollection = start,
    .stopDataCollection = stop,
    .closeExperiment = stop,
    .detachExperiment = detach,
};

void real_resolve(void)
{
    real_find_functions();
    cxx_resolve();
    if (!symbols_came_late())
        extra_redirect();
    if (extension)
        extension->note_owner((void *)real_calls.allocator_start, real_calls.allocator_size,
                              HEAPLEDGER_ALLOCATORS);
    real_calls.resolved = true;
}

void __collector_module_init(CollectorInterface *collector)
{
    handle = collector->registerModule(&module);
    module_chain_go_on(collector);
}

/* In case no hook runs before the program loads more code. */
__attribute__((constructor)) static void construct(void)
{
    real_ensure();
}
