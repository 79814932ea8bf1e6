#include "libcollector/modules/heap/observers.h"

#include "experiments/format/layout.h"
#include "libcollector/bind/symbols.h"
#include "libcollector/include/heap_observer.h"
#include "libcollector/modules/heap/record.h"

#include <dlfcn.h>

#pragma weak __heapledger_observe_heap

enum { PACKETS_BETWEEN_LOOKS = 4096 };

static __typeof__(__heapledger_observe_heap) *observer, *attached_observer;
static bool is_publishing;
static size_t (*count_generations)(void);
static size_t last_generation;

/* A lane that gets no packets is never refilled, which is when the collector looks whether an
 * attachment is over. */
static void observe_attached(struct heapledger_lane *lane, const Heap_packet *packet)
{
    attached_observer(lane, packet);
    if (unlikely(++recorder_thread.packets_observed % PACKETS_BETWEEN_LOOKS == 0))
        lane->epoch = UINT64_MAX;
}

static void pass_on(struct heapledger_lane *lane, const Heap_packet *packet)
{
    if (observer)
        observer(lane, packet);
    if (is_publishing)
        record_publish(lane, *packet);
}

static void pass_on_after_generation(struct heapledger_lane *lane, const Heap_packet *packet)
{
    /* Nothing may come between the halves of a pair. */
    bool ends_pair = (packet->flags & EXP_FLAG_PAIRED) && packet->type != EXP_HEAP_FREE &&
                     packet->type != EXP_HEAP_UNMAP;
    size_t generation = ends_pair ? 0 : count_generations();
    if (generation > __atomic_load_n(&last_generation, __ATOMIC_RELAXED)) {
        __atomic_store_n(&last_generation, generation, __ATOMIC_RELAXED);
        pass_on(lane, &(Heap_packet){.time = packet->time,
                                     .stack = recorder.no_stack,
                                     .size = generation,
                                     .type = EXP_HEAP_GENERATION,
                                     .flags = record_flags(EXP_KIND_MALLOC, EXP_ENTRY_RUNTIME)});
    }
    pass_on(lane, packet);
}

void __heapledger_count_generations(size_t (*count)(void))
{
    count_generations = count;
    recorder.divert = pass_on_after_generation;
}

/* In an attached process it is loaded after us, and stays when a later run does not want it. */
static void find_observer(void)
{
    observer = __heapledger_observe_heap;
    if (!symbols_came_late())
        return;
    observer = __collector_extension.parameter("live")
                   ? dlsym(RTLD_DEFAULT, "__heapledger_observe_heap")
                   : NULL;
    count_generations = NULL;
}

bool observers_init(bool publishes)
{
    is_publishing = publishes;
    find_observer();
    if (observer && !publishes && __collector_extension.parameter(EXP_ATTACHED_PARAMETER)) {
        attached_observer = observer;
        observer = observe_attached;
    }
    if (!count_generations)
        recorder.divert = observer && publishes ? pass_on : observer;
    return publishes || observer;
}

void observers_restart(void)
{
    last_generation = 0;
}
