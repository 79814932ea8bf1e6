/* A module that stands between all modules and the collector's extension. Each function that is
 * called under the lock is noted in the file `under-lock`. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <heapledger/extension.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : abort())

// clang-format off
#define EACH_FUNCTION(X)                                                                          \
    X(start) X(claim_lanes) X(enter) X(stack) X(check_unloads) X(name_frame) X(describe_frame)    \
    X(intern_stack) X(last_frames) X(stack_frames) X(keep_stacks) X(add_stack_hook) X(parameter)  \
    X(warn) X(note) X(suspend_thread) X(resume_thread) X(add_marker_hook) X(map_memory)           \
    X(unmap_memory) X(add_confinement_hook) X(depth) X(run_with_descriptor) X(add_fork_hook)      \
    X(anchored_directory) X(cutoff_time) X(note_owner) X(add_load_hook)
// clang-format on

typedef uintptr_t any_function(uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static __thread __attribute__((tls_model("initial-exec"))) bool holds_lock;
static CollectorInterface *collector;

static const struct heapledger_extension *real(void)
{
    static const struct heapledger_extension *table;
    return table ? table : (table = dlsym(RTLD_NEXT, "__collector_extension"));
}

static void notice(const char *line)
{
    if (!holds_lock)
        return;
    int file = open("under-lock", O_WRONLY | O_CREAT | O_APPEND, 0666);
    CHECK(write(file, line, strlen(line)) > 0 && close(file) == 0);
}

#define DEFINE_SPY(name)                                                            \
    static uintptr_t spy_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d) \
    {                                                                               \
        notice(#name "\n");                                                         \
        return ((any_function *)(void *)real()->name)(a, b, c, d);                  \
    }
EACH_FUNCTION(DEFINE_SPY)

static uint64_t lock(void)
{
    notice("lock\n");
    uint64_t mask = real()->lock();
    holds_lock = true;
    return mask;
}

static void unlock(uint64_t mask)
{
    holds_lock = false;
    real()->unlock(mask);
}

#define SPY_MEMBER(name) .name = (void *)spy_##name,
const struct heapledger_extension __collector_extension = {
    HEAPLEDGER_EXTENSION_VERSION, .lock = lock, .unlock = unlock, EACH_FUNCTION(SPY_MEMBER)};

static const struct heapledger_extension *const host = &__collector_extension;
static bool is_asked;

#define SERVICE(name) (notice(#name "\n"), collector->name())

static uint64_t use_all_that_is_allowed(struct heapledger_lane *lane, uint64_t first,
                                        uint64_t stack)
{
    enum { SIZE = 1 << 20 };
    if (!is_asked)
        return stack;
    is_asked = false;
    uint64_t frames[2], mask = host->lock();
    char *memory = host->map_memory(SIZE);
    CHECK(memory && memory[SIZE - 1] == 0);
    host->note_owner(memory, SIZE, HEAPLEDGER_ALLOCATORS);
    host->note_owner(memory, SIZE, HEAPLEDGER_PROGRAMS);
    host->unmap_memory(memory, SIZE);
    const char *name, *file;
    uint32_t line;
    size_t count;
    CHECK(host->describe_frame(first, &name, &file, &line) && strcmp(name, "malloc") == 0);
    CHECK(host->stack_frames(stack, frames, 2) == 2 && frames[0] == first);
    CHECK(host->last_frames(lane, &count)[0] == frames[1] && count <= host->depth());
    CHECK(strcmp(host->parameter("H"), "on") == 0 && strstr(SERVICE(getParams), "H:on"));
    CHECK(strstr(host->anchored_directory(), "run.er") && strstr(SERVICE(getExpDir), "run.er"));
    CHECK(*host->cutoff_time() == 0 && SERVICE(getHiResTime) > 0);
    host->unlock(mask);
    return stack;
}

void try_lock(void);

void try_lock(void)
{
    *(volatile bool *)&is_asked = true;
    void *volatile block = malloc(1);
    free(block);
}

static int init(CollectorInterface *interface)
{
    (void)interface;
    host->keep_stacks();
    return host->add_stack_hook(use_all_that_is_allowed);
}

void __collector_module_init(CollectorInterface *interface)
{
    static ModuleInterface module = {.description = "locking", .initInterface = init};
    collector = interface;
    collector->registerModule(&module);
    void (*next)(CollectorInterface *) = dlsym(RTLD_NEXT, "__collector_module_init");
    if (next)
        next(interface);
}
