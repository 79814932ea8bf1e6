/* Has node and the Erlang VM name their generated code. It sets their switches just before `main`,
 * so that no variable changes, and no other program notices. */
#include "libcollector/include/module_chain.h"
#include "libcollector/modules/jit/erlang.h"
#include "libcollector/modules/jit/node.h"

#include <dlfcn.h>
#include <heapledger/extension.h>

typedef int main_function(int count, char **arguments, char **variables);

HEAPLEDGER_EXPORT int __libc_start_main(main_function *program, int count, char **arguments,
                                        void *init, void *fini, void *loader_fini, void *stack_end);

static const struct heapledger_extension *const host = &__collector_extension;
static main_function *real_main;
static bool is_recorded;

static int start_runtime(int count, char **arguments, char **variables)
{
    const char *obstacle =
        node_is_here() ? node_prepare(arguments) : erlang_prepare(&count, &arguments);
    if (obstacle)
        host->warn("script_frames", obstacle);
    return real_main(count, arguments, variables);
}

int __libc_start_main(main_function *program, int count, char **arguments, void *init, void *fini,
                      void *loader_fini, void *stack_end)
{
    __typeof__(__libc_start_main) *next = dlsym(RTLD_NEXT, "__libc_start_main");
    real_main = program;
    bool is_runtime = is_recorded && count > 0 && (node_is_here() || erlang_is_here());
    return next(is_runtime ? start_runtime : program, count, arguments, init, fini, loader_fini,
                stack_end);
}

static int open_experiment(const char *directory)
{
    (void)directory;
    is_recorded = host && host->parameter("script");
    return COL_ERROR_NONE;
}

void __collector_module_init(CollectorInterface *collector)
{
    static ModuleInterface module = {.description = "jit", .openExperiment = open_experiment};
    collector->registerModule(&module);
    module_chain_go_on(collector);
}
