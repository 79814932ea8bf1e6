// what: blocks pass between threads through one slot, so that an address is freed and reused within
// nanoseconds
// racy: yes
// exit: 0
// expect: mark_passed allocs=300000 bytes=600000000 leaked_blocks=0 leaked_bytes=0

#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>

#include "scenario.h"

static void *_Atomic slot;

NOINLINE void *mark_passed(void)
{
    void *block = malloc(2000);
    KEEP(block);
    return block;
}

static void *worker(void *argument)
{
    for (int i = 0; i < 100000; i++)
        free(atomic_exchange(&slot, mark_passed()));
    return argument;
}

int main(void)
{
    pthread_t threads[3];
    CHECK(mallopt(M_ARENA_MAX, 1));
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_create(&threads[i], NULL, worker, NULL));
    for (int i = 0; i < 3; i++)
        CHECK(!pthread_join(threads[i], NULL));
    free(slot);
    puts("ok");
    return 0;
}
