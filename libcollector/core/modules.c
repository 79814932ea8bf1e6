#include "libcollector/core/modules.h"

#include "libcollector/core/events.h"
#include "libcollector/core/process.h"

#include <dlfcn.h>
#include <string.h>

enum { MAX_MODULES = 32 };

enum module_state { MODULE_FAILED, MODULE_READY, MODULE_OPEN, MODULE_STARTED };

static struct module {
    ModuleInterface *interface;
    struct exp_file file; /* created with its first packet */
    uint64_t file_size;
    enum module_state state;
    bool file_failed;
} modules[MAX_MODULES];
static int module_count;
static CollectorModule chunk_owner = COLLECTOR_MODULE_ERR;

CollectorModule modules_register(ModuleInterface *interface)
{
    if (module_count == MAX_MODULES || !interface->description || !*interface->description ||
        strchr(interface->description, '/'))
        return COLLECTOR_MODULE_ERR;
    modules[module_count].interface = interface;
    return module_count++;
}

/* The end of the chain, so that no module's search for the next one fails: that would allocate. */
void __collector_module_init(CollectorInterface *collector)
{
    (void)collector;
}

void modules_init(CollectorInterface *collector)
{
    void (*first)(CollectorInterface *) =
        (void (*)(CollectorInterface *))dlsym(RTLD_DEFAULT, "__collector_module_init");
    first(collector);
    modules_prepare(collector);
}

void modules_prepare(CollectorInterface *collector)
{
    for (int i = 0; i < module_count; i++) {
        int (*init)(CollectorInterface *) = modules[i].interface->initInterface;
        modules[i].state =
            !init || init(collector) == COL_ERROR_NONE ? MODULE_READY : MODULE_FAILED;
    }
}

void modules_open(const char *directory)
{
    for (struct module *module = modules; module < modules + module_count; module++) {
        int (*open)(const char *) = module->interface->openExperiment;
        if (module->state == MODULE_READY && (!open || open(directory) == COL_ERROR_NONE))
            module->state = MODULE_OPEN;
        else
            events_warn_about("module", module->interface->description,
                              "is a module that failed to start, so its data is missing");
    }
}

static void advance(size_t function_offset, enum module_state from, enum module_state to)
{
    for (struct module *module = modules; module < modules + module_count; module++) {
        int (*function)(void) = *(int (**)(void))((char *)module->interface + function_offset);
        enum module_state expected = from;
        if (__atomic_compare_exchange_n(&module->state, &expected, to, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_RELAXED) &&
            function)
            function();
    }
}

void modules_start(void)
{
    advance(offsetof(ModuleInterface, startDataCollection), MODULE_OPEN, MODULE_STARTED);
}

void modules_stop(void)
{
    advance(offsetof(ModuleInterface, stopDataCollection), MODULE_STARTED, MODULE_OPEN);
}

void modules_close(void)
{
    advance(offsetof(ModuleInterface, closeExperiment), MODULE_OPEN, MODULE_READY);
}

void modules_detach(void)
{
    advance(offsetof(ModuleInterface, detachExperiment), MODULE_OPEN, MODULE_READY);
    for (struct module *module = modules; module < modules + module_count; module++) {
        exp_file_close(&module->file);
        module->file_size = 0;
        module->file_failed = false;
    }
}

void modules_forget(void)
{
    module_count = 0;
    chunk_owner = COLLECTOR_MODULE_ERR;
}

const void *modules_claim_chunks(CollectorModule module)
{
    if (module < 0 || module >= module_count || chunk_owner != COLLECTOR_MODULE_ERR)
        return NULL;
    chunk_owner = module;
    return modules[module].interface;
}

bool modules_write(CollectorModule handle, const void *packet, size_t size)
{
    if (handle < 0 || handle >= module_count || size % sizeof(uint32_t) ||
        process_state() != PROCESS_RECORDING || modules[handle].file_failed)
        return false;
    struct module *module = &modules[handle];
    uint64_t mask = process_lock();
    bool failed = !module->file.window &&
                  exp_file_create(&module->file, &process.writer.folder,
                                  module->interface->description, &module->file_size) != 0;
    module->file_failed = failed;
    bool written =
        !failed && process_wrote(exp_file_append(&module->file, packet, size, sizeof(uint32_t)));
    process_unlock(mask);
    if (failed)
        events_warn_about("module", module->interface->description,
                          "is a module's data file that could not be created");
    return written;
}

void modules_lengthen_files(uint64_t length)
{
    for (struct module *module = modules; module < modules + module_count; module++)
        if (module->file.window)
            exp_file_lengthen(&module->file, length);
}
