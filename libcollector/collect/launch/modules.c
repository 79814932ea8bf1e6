#include "libcollector/collect/launch/modules.h"

#include "experiments/base/memory.h"
#include "libcollector/collect/launch/preload_path.h"
#include "libcollector/collect/message.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct module {
    const char *file;
    const char *parameter; /* loaded when this parameter is set; NULL for always */
    const char *option;    /* the option to refuse if none of its modules was built, or NULL */
    /* Sets the variables that the module needs; may be NULL. `path` has no space or colon. */
    void (*prepare)(const struct options *options, const char *path);
    bool needs_start; /* it is of no use in a process that runs already */
};

/* In the order of LD_PRELOAD. */
static const struct module modules[] = {
    {"heap.so", NULL, NULL, NULL, false},
    {"live.so", "live", "--live", NULL, false},
    {"mpi.so", "live", NULL, NULL, true},
    {"java.so", "j", "-j on", NULL, true},
    {"perl.so", "script", "--script-frames on", NULL, false},
    {"ruby.so", "script", "--script-frames on", NULL, false},
    {"python.so", "script", "--script-frames on", NULL, false},
    {"jit.so", "script", NULL, NULL, true},
};
#define MODULE_COUNT (sizeof modules / sizeof *modules)

const char *modules_directory(void)
{
    static char *directory;
    if (directory)
        return directory;
    char *executable = realpath("/proc/self/exe", NULL);
    if (!executable)
        fail("cannot find my own libraries: /proc/self/exe: %s", strerror(errno));
    *strrchr(executable, '/') = '\0';
    char *expected = mem_format("%s/../lib/heapledger", executable);
    directory = realpath(expected, NULL);
    if (!directory)
        fail("cannot find my own libraries: %s: %s", expected, strerror(errno));
    free(expected);
    free(executable);
    return directory;
}

static char *path_of(const char *file)
{
    return mem_format("%s/%s", modules_directory(), file);
}

static bool is_built(const struct module *module)
{
    char *path = path_of(module->file);
    bool built = access(path, F_OK) == 0;
    free(path);
    return built;
}

static void require_module_for(const char *option)
{
    for (size_t i = 0; i < MODULE_COUNT; i++)
        if (modules[i].option && strcmp(modules[i].option, option) == 0 && is_built(&modules[i]))
            return;
    fail("'%s' needs a module that was not built: it is not in %s", option, modules_directory());
}

/* Takes over `path`. Returns the new entry, which lasts until the list changes. */
static const char *add_library(char **list, char *path, const char *way)
{
    char *entry = way ? mem_format("%s/%s", way, basename(path)) : preload_path(path);
    char *longer = *list ? mem_format("%s:%s", *list, entry) : mem_string(entry);
    size_t start = strlen(longer) - strlen(entry);
    free(entry);
    free(path);
    free(*list);
    *list = longer;
    return longer + start;
}

char *modules_choose(const struct options *options, const char *way)
{
    char *list = NULL;
    for (const struct module *module = modules; module < modules + MODULE_COUNT; module++) {
        if ((module->parameter && !options_parameter(options, module->parameter)) ||
            (options->pid && module->needs_start))
            continue;
        if (module->parameter && !is_built(module)) {
            if (module->option)
                require_module_for(module->option);
            continue;
        }
        const char *entry = add_library(&list, path_of(module->file), way);
        if (module->prepare)
            module->prepare(options, entry);
    }
    for (size_t i = 0; i < options->modules.count; i++) {
        char *path = realpath(options->modules.items[i], NULL);
        if (!path)
            fail("cannot load %s: %s", options->modules.items[i], strerror(errno));
        add_library(&list, path, NULL);
    }
    add_library(&list, path_of(MODULES_CORE_LIBRARY), way);
    return list;
}
