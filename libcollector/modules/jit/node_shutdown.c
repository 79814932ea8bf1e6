#include "libcollector/modules/jit/node_shutdown.h"

#include "experiments/format/layout.h"
#include "experiments/write/syscall.h"
#include "libcollector/modules/jit/node_calls.h"

#include <heapledger/heapledger.h>
#include <stddef.h>

/* The core and the heap module define these. */
#pragma weak collector_sample
#pragma weak __collector_heap_record

/* V8's bits for a scavenge, a minor and a full collection. */
enum { FREEING_COLLECTIONS = 7 };

static void count_collection(void *isolate, int kind, int flags, void *unused)
{
    static size_t count;
    (void)isolate, (void)kind, (void)flags, (void)unused;
    __collector_heap_record(HEAPLEDGER_RECORD_GENERATION, ++count, NULL);
}

/* A collection here would also take what the main module has kept, since that has returned. */
static void mark(void *unused)
{
    (void)unused;
    collector_sample(SHUTDOWN_LABEL);
}

void node_shutdown_prepare(void)
{
    static bool is_prepared;
    if (is_prepared || !v8_current_isolate || !node_event_loop || !node_add_cleanup_hook ||
        EXP_SYSCALL(gettid) != EXP_SYSCALL(getpid))
        return;
    void *isolate = v8_current_isolate();
    /* Only a context of node's has an event loop, and only there may a hook be added. */
    is_prepared = isolate && node_event_loop(isolate);
    if (is_prepared)
        node_add_cleanup_hook(isolate, mark, NULL);
    if (is_prepared && v8_after_collection)
        v8_after_collection(isolate, count_collection, NULL, FREEING_COLLECTIONS);
}
