#include "libcollector/collect/watch/worker.h"

#include "experiments/base/memory.h"
#include "experiments/base/thread.h"
#include "libcollector/collect/doorbell.h"
#include "libcollector/collect/units.h"
#include "libcollector/collect/watch/fault_guard.h"

#define PAUSE_WITHOUT_MEMORY (100 * MILLISECOND)

static void do_round(void *argument)
{
    struct worker *worker = argument;
    worker->pause = worker->round(worker->context);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    for (;;) {
        fault_guard_update();
        uint32_t seen = doorbell_read(worker->bell);
        if (__atomic_load_n(&worker->stopping, __ATOMIC_ACQUIRE))
            return NULL;
        if (!mem_try(do_round, worker)) {
            worker->lacked_memory = true;
            worker->pause = PAUSE_WITHOUT_MEMORY;
        }
        if (worker->pause)
            doorbell_wait(worker->bell, seen, worker->pause);
    }
}

void worker_start(struct worker *worker)
{
    worker->stopping = false;
    worker->started = thread_start(&worker->thread, THREAD_USUAL_STACK, work, worker);
}

void worker_stop(struct worker *worker)
{
    if (!worker->started)
        return;
    __atomic_store_n(&worker->stopping, true, __ATOMIC_RELEASE);
    doorbell_ring(worker->bell);
    pthread_join(worker->thread, NULL);
    worker->started = false;
}
