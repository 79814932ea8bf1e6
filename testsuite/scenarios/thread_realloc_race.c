// what: threads realloc and free each other's blocks in one arena, so a released address is at once
// reused by another thread
// build: -pthread
// variant: one_arena MALLOC_ARENA_MAX=1
// racy: yes
// exit: 0
// expect: mark_produce allocs=40000 bytes=48000000 leaked_blocks=0 leaked_bytes=0
// expect: mark_resize allocs=40000 bytes=120000000 leaked_blocks=0 leaked_bytes=0
// expect: mark_keep allocs=4000 bytes=4800000 leaked_blocks=4000 leaked_bytes=4800000
// stack: mark_produce worker
// stack: mark_resize worker

/* The sizes are too large for the per-thread cache. A profiler that logs a release after the
   address has been handed out again loses a mark_keep block or invents a leak. */

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

enum { THREADS = 4, ROUNDS = 10000, SLOTS = 8 };
static _Atomic(long *) slots[SLOTS];
static pthread_barrier_t start;

NOINLINE long *mark_produce(void)
{
    long *p = malloc(1200);
    KEEP(p);
    return p;
}
NOINLINE long *mark_resize(long *p)
{
    p = realloc(p, 3000);
    KEEP(p);
    return p;
}
NOINLINE void mark_keep(void)
{
    void *p = malloc(1200);
    KEEP(p);
}

static inline __attribute__((always_inline)) void consume(long *p)
{
    if (!p)
        return;
    p = mark_resize(p);
    CHECK(p && p[0] == ~p[149]);
    free(p);
}

NOINLINE void *worker(void *arg)
{
    pthread_barrier_wait(&start);
    for (long i = 0; i < ROUNDS; i++) {
        long *p = mark_produce();
        CHECK(p);
        p[0] = i;
        p[149] = ~i;
        consume(atomic_exchange(&slots[i % SLOTS], p));
        if (i % 10 == 0)
            mark_keep();
    }
    for (int i = 0; i < SLOTS; i++)
        consume(atomic_exchange(&slots[i], NULL));
    return arg;
}

int main(void)
{
    pthread_t t[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_create(&t[i], NULL, worker, NULL));
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_join(t[i], NULL));
    puts("ok");
    return 0;
}
