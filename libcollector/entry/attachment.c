/* Starts the collector in a process that runs already, as often as `collect -P` asks. */
#include "experiments/format/attachment.h"
#include "experiments/write/syscall.h"
#include "experiments/write/xml.h"
#include "libcollector/bind/symbols.h"
#include "libcollector/core/capture.h"
#include "libcollector/core/control.h"
#include "libcollector/core/events.h"
#include "libcollector/core/lanes.h"
#include "libcollector/core/modules.h"
#include "libcollector/core/objects.h"
#include "libcollector/core/patches.h"
#include "libcollector/core/process.h"
#include "libcollector/core/settings.h"
#include "libcollector/core/stack_table.h"
#include "libcollector/entry/interface.h"
#include "libcollector/entry/startup.h"
#include "libcollector/follow/allocators.h"
#include "libcollector/follow/arrivals.h"
#include "libcollector/follow/fork.h"
#include "libcollector/follow/lineage.h"
#include "libcollector/follow/privileges.h"
#include "libcollector/follow/release.h"
#include "libcollector/follow/wrapped.h"

HEAPLEDGER_EXPORT bool __collector_attach(struct exp_attach_request *request);
HEAPLEDGER_EXPORT void __collector_detach(void);

enum { YIELDS_FOR_RELEASE = 1000 * 1000 };

static bool refuse(struct exp_attach_request *request, const char *start, const char *rest)
{
    struct exp_text text = exp_text_in(request->problem, sizeof request->problem);
    exp_text_add(&text, start);
    exp_text_add_bytes(&text, rest, strnlen(rest, sizeof request->problem / 2));
    return false;
}

static bool end_earlier_attachment(struct exp_attach_request *request)
{
    if (process_ensure_started() == PROCESS_RECORDING && !control_stop_if_due())
        return refuse(request, "another collect records it; end that first", "");
    release_now();
    for (int i = 0; i < YIELDS_FOR_RELEASE &&
                    __atomic_load_n(&process.attachment, __ATOMIC_ACQUIRE) == ATTACHMENT_ENDS;
         i++)
        EXP_SYSCALL(sched_yield);
    return (process.attachment != ATTACHMENT_ENDS && !lane_is_in_use() && lanes_await_others()) ||
           refuse(request, "a thread is still within the last recording; let it run on", "");
}

static void forget_earlier_attachment(void)
{
    startup_leave_files(false);
    lanes_forget_keys();
    modules_forget();
    capture_forget_hooks();
    control_forget_hooks();
    arrivals_forget_hooks();
    fork_forget_hooks();
    privileges_forget_hooks();
    objects_forget();
    fork_take_number();
}

/* The kernel would join a library's zeroed data with a mapping of the program's above it, and
 * readings would count both as ours. Another access pattern keeps them apart. */
static void keep_apart(void *inside)
{
    struct dl_find_object library;
    if (_dl_find_object(inside, &library) == 0)
        EXP_SYSCALL(madvise, library.dlfo_map_start,
                    (char *)library.dlfo_map_end - (char *)library.dlfo_map_start, MADV_RANDOM);
}

/* A module hides what it must not offer before other binaries can see it. */
static bool load_module(const char *path)
{
    void *handle = wrapped.dlopen(path, RTLD_NOW | RTLD_NODELETE);
    void (*enlist)(CollectorInterface *) =
        handle && wrapped.dlopen(path, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL)
            ? (void (*)(CollectorInterface *))dlsym(handle, "__collector_module_init")
            : NULL;
    if (!enlist)
        return false;
    keep_apart((void *)enlist);
    enlist(&collector_interface);
    return true;
}

/* The list's last entry is the collector itself. One that is loaded may have had another path. */
static bool load_modules(struct exp_attach_request *request)
{
    static char path[EXP_PATH_SIZE];
    keep_apart(path);
    for (const char *entry = process.preload, *end; (end = strchr(entry, ':')); entry = end + 1) {
        struct exp_text text = exp_text_in(path, sizeof path);
        exp_text_add_bytes(&text, entry, (size_t)(end - entry));
        const struct link_map *loaded = symbols_module_named(strrchr(path, '/'));
        if (!load_module(loaded ? loaded->l_name : path)) {
            const char *cause = dlerror();
            return refuse(request, "it cannot load a module: ", cause ? cause : path);
        }
    }
    return true;
}

static void *hook_for(const struct exp_patch_site *site)
{
    return site->plan.function >= EXP_FIRST_FOLLOWED_CALL ? wrapped_hook_for(site)
                                                          : allocators_hook_for(site);
}

static bool prepare_patches(struct exp_attach_request *request)
{
    struct exp_attach_binary *binaries = (struct exp_attach_binary *)request->binaries;
    for (struct exp_attach_binary *binary = binaries; binary < binaries + request->binary_count;
         binary++) {
        const char *path = (const char *)binary->path;
        const char *obstacle = patches_prepare((const struct exp_patch_plan *)binary->plans,
                                               binary->plan_count, hook_for);
        if (obstacle && binary->is_essential)
            return refuse(request, "its malloc cannot be patched: ", obstacle);
        if (obstacle)
            allocators_warn(path, obstacle);
        else if (binary->warning)
            events_warn_about(EXP_PATCH_WARNING_CODE, path, (const char *)binary->warning);
    }
    request->first_site = patches_first_site();
    return true;
}

static bool start(struct exp_attach_request *request)
{
    struct exp_tree *earlier = process.tree;
    size_t earlier_size = process.tree_size;
    if (!startup_join_run((const char *)request->directory, (const char *)request->own_directory,
                          (const char *)request->anchor))
        return refuse(request, "it cannot open the experiment; choose another folder with -d", "");
    if (earlier)
        EXP_SYSCALL(munmap, earlier, earlier_size);
    if (!startup_keep_arguments((char *const *)request->arguments, request->argument_count))
        return refuse(request, "it is out of memory", "");
    process.paused = settings.starts_paused;
    stack_table_reset();
    objects_init();
    if (!load_modules(request))
        return false;
    allocators_find_module();
    if (!lineage_open_attached())
        return refuse(request, "it cannot write to the experiment: ",
                      strerrordesc_np((int)process.tree->failed_error));
    control_install_signals();
    modules_prepare(&collector_interface);
    startup_begin_recording();
    return prepare_patches(request);
}

bool __collector_attach(struct exp_attach_request *request)
{
    static bool has_fork_handlers;
    if (!symbols_came_late())
        return refuse(request,
                      "it has had the collector from its start, under collect or from an attached "
                      "parent; read that experiment, or restart it",
                      "");
    memcpy(__collector_refused_calls, request->refused_calls, sizeof request->refused_calls);
    if (!end_earlier_attachment(request))
        return false;
    if (!has_fork_handlers)
        fork_install_handlers();
    has_fork_handlers = true;
    __atomic_store_n(&process.page->state, PROCESS_STARTING, __ATOMIC_SEQ_CST);
    __atomic_store_n(&process.attachment, ATTACHMENT_BEGINS, __ATOMIC_SEQ_CST);
    process.generation++;
    process.attachment_count++;
    forget_earlier_attachment();
    release_keep_doors(request->doors);
    memset(request->doors, -1, sizeof request->doors);
    bool records = start(request);
    __atomic_store_n(&process.attachment, ATTACHMENT_LASTS, __ATOMIC_SEQ_CST);
    if (!records)
        release_now();
    /* The modules' search for the next one has failed. */
    while (dlerror())
        continue;
    return records;
}

void __collector_detach(void)
{
    release_now();
}
