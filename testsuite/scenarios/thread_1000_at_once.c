// what: 1,000 threads are alive at once, and each frees the block of its neighbour
// racy: yes
// exit: 0
// expect: mark_handed_on allocs=1000 bytes=10000000 leaked_blocks=0 peak_bytes=10000000
// expect: mark_crowd allocs=20000 bytes=160000 leaked_blocks=1000 leaked_bytes=8000

#include <pthread.h>

#include "scenario.h"

enum { THREADS = 1000 };
static pthread_barrier_t everyone;
static void *blocks[THREADS];

MARK(mark_crowd, 8)

NOINLINE void *mark_handed_on(void)
{
    void *block = malloc(10000);
    KEEP(block);
    return block;
}

static void *worker(void *slot)
{
    long index = (void **)slot - blocks;
    blocks[index] = mark_handed_on();
    mark_crowd(20);
    pthread_barrier_wait(&everyone);
    free(blocks[(index + 1) % THREADS]);
    return NULL;
}

int main(void)
{
    static pthread_t threads[THREADS];
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 65536));
    CHECK(!pthread_barrier_init(&everyone, NULL, THREADS));
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_create(&threads[i], &attributes, worker, &blocks[i]));
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_join(threads[i], NULL));
    puts("ok");
    return 0;
}
