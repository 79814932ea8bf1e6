/* The registration and lifecycle of an interpreter's module. It is loaded into every program, and
 * does nothing in those that are not its interpreter. */
#include "libcollector/modules/script/runtime.h"
#include "libcollector/modules/script/stacks.h"

#include <dlfcn.h>

static const struct heapledger_extension *const host = &__collector_extension;
static enum script_presence presence;

static int init(CollectorInterface *collector)
{
    presence = host && host->parameter("script") ? script_runtime.attach() : SCRIPT_ABSENT;
    return presence != SCRIPT_PRESENT || script_stacks_init(collector) ? COL_ERROR_NONE
                                                                       : COLLECTOR_MODULE_ERR;
}

static int open_experiment(const char *directory)
{
    (void)directory;
    if (presence == SCRIPT_OTHER_BUILD) {
        char buffer[256];
        struct exp_text text = exp_text_in(buffer, sizeof buffer);
        exp_text_add(&text, "the interpreter is not a version or build that the module for ");
        exp_text_add(&text, script_runtime.built_for);
        exp_text_add(&text, " can read, so its stacks have native frames only");
        host->warn("script_version", buffer);
    }
    return COL_ERROR_NONE;
}

static int detach(void)
{
    script_stacks_detach();
    return COL_ERROR_NONE;
}

void __collector_module_init(CollectorInterface *collector)
{
    static ModuleInterface module = {
        .initInterface = init,
        .openExperiment = open_experiment,
        .detachExperiment = detach,
    };
    module.description = (char *)script_runtime.name;
    collector->registerModule(&module);
    void (*next)(CollectorInterface *) =
        (void (*)(CollectorInterface *))dlsym(RTLD_NEXT, "__collector_module_init");
    if (next)
        next(collector);
}
