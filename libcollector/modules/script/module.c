#include "libcollector/modules/script/module.h"

#include "experiments/format/layout.h"
#include "libcollector/bind/symbols.h"
#include "libcollector/include/module_chain.h"
#include "libcollector/modules/script/runtime.h"
#include "libcollector/modules/script/stacks.h"

#include <dlfcn.h>
#include <heapledger/heapledger.h>

#pragma weak collector_sample

static const struct heapledger_extension *const host = &__collector_extension;
static const CollectorInterface *services;
static char problem[512];
static bool is_reading, is_recording;

static void explain(const char *version, const char *cause, const char *remedy)
{
    struct exp_text text = exp_text_in(problem, sizeof problem);
    const char *parts[] = {script_runtime.language,
                           *version ? " " : "",
                           version,
                           cause,
                           ", so its stacks have native frames only; ",
                           remedy};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        exp_text_add(&text, parts[i]);
}

static bool read_interpreter(const struct link_map *binary, bool is_plug_in)
{
    char buffer[64];
    struct exp_text version = exp_text_in(buffer, sizeof buffer);
    if (!script_runtime.attach(binary, &version)) {
        explain(buffer, " is not a version or build that can be read", script_runtime.remedy);
        return true;
    }
    script_stacks_set_plug_in(is_plug_in ? binary : NULL);
    is_reading = is_reading || script_stacks_init(services);
    return is_reading;
}

static void warn_of_problem(void)
{
    if (*problem)
        host->warn("script_version", problem);
}

static void on_load(const struct link_map *binary)
{
    if (!symbols_defines(binary, script_runtime.symbol))
        return;
    *problem = '\0';
    if (!script_runtime.reads_plug_in)
        explain("", " was loaded by dlopen", "add its library to LD_PRELOAD");
    else if (is_reading && !script_stacks_may_replace(binary))
        explain("", " was loaded a second time", "only the first in a process is read");
    else if (!read_interpreter(binary, true))
        explain("", " came after too many modules", "use fewer");
    warn_of_problem();
}

static int init(CollectorInterface *collector)
{
    services = collector;
    *problem = '\0';
    is_reading = false;
    if (!host || !host->parameter("script"))
        return COL_ERROR_NONE;
    const struct link_map *binary = symbols_first(script_runtime.symbol).object;
    /* After an attach, nothing tells whether dlopen brought it. */
    bool is_plug_in =
        script_runtime.reads_plug_in && symbols_came_late() && binary != _r_debug.r_map;
    return host->add_load_hook(on_load) == 0 && (!binary || read_interpreter(binary, is_plug_in))
               ? COL_ERROR_NONE
               : COLLECTOR_MODULE_ERR;
}

static int open_experiment(const char *directory)
{
    (void)directory;
    warn_of_problem();
    return COL_ERROR_NONE;
}

static int start(void)
{
    is_recording = true;
    return COL_ERROR_NONE;
}

static int stop(void)
{
    is_recording = false;
    return COL_ERROR_NONE;
}

static int detach(void)
{
    script_stacks_detach();
    return COL_ERROR_NONE;
}

bool script_is_recording(void)
{
    return is_recording && is_reading;
}

void script_mark_shutdown(void)
{
    if (script_is_recording())
        collector_sample(SHUTDOWN_LABEL);
}

void __collector_module_init(CollectorInterface *collector)
{
    static ModuleInterface module = {
        .initInterface = init,
        .openExperiment = open_experiment,
        .startDataCollection = start,
        .stopDataCollection = stop,
        .detachExperiment = detach,
    };
    module.description = (char *)script_runtime.name;
    collector->registerModule(&module);
    module_chain_go_on(collector);
}
