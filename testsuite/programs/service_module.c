/* A module that tries the collector's services, and notes each step of its lifecycle in a file. */
#include <fcntl.h>
#include <heapledger/module.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? 0 : note("failed: " #condition))

static CollectorInterface *collector;
static CollectorModule handle;

static int note(const char *step)
{
    char line[256];
    int length = snprintf(line, sizeof line, "%d %s\n", (int)getpid(), step);
    int file = open("lifecycle", O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (write(file, line, (size_t)length) != length)
        abort();
    return close(file);
}

static void try_heap(void)
{
    struct Heap *heap = collector->newHeap();
    char *block = collector->allocCSize(heap, 100, 0);
    memset(block, 1, 100);
    collector->freeCSize(heap, block, 100);
    block = collector->allocCSize(heap, 100, 0);
    CHECK(block[0] == 0 && block[99] == 0);
    char *text = collector->allocVSize(heap, sizeof "kept");
    memcpy(text, "kept", sizeof "kept");
    text = collector->reallocVSize(heap, text, 200000);
    CHECK(strcmp(text, "kept") == 0 && text[199999] == 0);
    collector->deleteHeap(heap);
}

static unsigned key;

static void set_to_seven(void *value)
{
    *(int *)value = 7;
}

static void *use_key(void *unused)
{
    int *value = collector->getKey(key);
    CHECK(*value == 7 && value == collector->getKey(key));
    *value = 8;
    return unused;
}

static void try_keys(void)
{
    key = collector->createKey(sizeof(int), set_to_seven, NULL);
    use_key(NULL);
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, use_key, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
}

static __attribute__((noinline)) void try_stacks(void)
{
    uint64_t traced[64], from_context[64];
    ucontext_t context;
    getcontext(&context);
    int size = collector->getStackTrace(traced, sizeof traced, NULL, NULL, NULL);
    CHECK(collector->getStackTrace(from_context, sizeof traced, NULL, NULL, &context) == size);
    CHECK(traced[1] == (uintptr_t)__builtin_return_address(0) - 1 && from_context[1] == traced[1]);
    CM_Array callers = {(unsigned)size - sizeof *traced, traced + 1};
    uint64_t id = collector->getUID(&callers);
    CHECK(id == collector->getFrameInfo(handle, 0, FRINFO_FROM_STACK_ARG, &size));
    CHECK(id == collector->getFrameInfo(handle, 0, FRINFO_FROM_ARRAY, &callers));
    CHECK(id != collector->getFrameInfo(handle, 0, FRINFO_FROM_STACK, &size));
    CM_Array innermost = {sizeof *traced, traced};
    uint64_t linked = collector->getUID2(&innermost, id);
    CHECK(linked != id && linked == collector->getUID2(&innermost, id));
}

void try_services(void);

void try_services(void)
{
    char command[64], name[64];
    collector->get_progspec(command, sizeof command, name, sizeof name);
    CHECK(strcmp(command, "./program one") == 0 && strcmp(name, "./program") == 0);
    CHECK(strstr(collector->getParams(), "H:on;") && strstr(collector->getExpDir(), "/run.er"));
    collector->writeLog("<event kind=\"warning\" code=\"x\" text=\"%s %d %04x %llu\"/>\n", "<&%>",
                        -5, 255, 1ULL << 40);
    try_heap();
    try_keys();
    try_stacks();
    note("tried");
}

static int init(CollectorInterface *interface)
{
    (void)interface;
    return note("init");
}

static int open_experiment(const char *directory)
{
    (void)directory;
    return note("open");
}

#define DEFINE_STEP(step)      \
    static int on_##step(void) \
    {                          \
        return note(#step);    \
    }
DEFINE_STEP(start)
DEFINE_STEP(stop)
DEFINE_STEP(close)
DEFINE_STEP(detach)

void __collector_module_init(CollectorInterface *interface)
{
    static ModuleInterface module = {"services", init,     open_experiment, on_start,
                                     on_stop,    on_close, on_detach};
    collector = interface;
    handle = collector->registerModule(&module);
}
