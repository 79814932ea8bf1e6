// what: main returns while detached threads are still allocating and another is blocked for ever
// build: -pthread
// racy: yes
// exit: 0
// expect: mark_early allocs=2000 bytes=176000 leaked_blocks=40 leaked_bytes=3520
// expect: mark_last allocs=1 bytes=999 leaked_blocks=1 leaked_bytes=999
// stack: mark_early worker

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

static atomic_int ready;

NOINLINE void mark_last(void)
{
    void *p = malloc(999);
    KEEP(p);
}
NOINLINE void mark_early(int leak)
{
    void *p = malloc(88);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}

NOINLINE void *worker(void *sleeper)
{
    for (int i = 0; i < 500; i++)
        mark_early(i % 50 == 0);
    ready++;
    while (sleeper)
        pause();
    for (;;) { /* unmarked: the count depends on timing */
        void *p = malloc(150);
        KEEP(p);
        free(p);
    }
    return NULL;
}

int main(void)
{
    for (long i = 0; i < 4; i++) {
        pthread_t t;
        CHECK(!pthread_create(&t, NULL, worker, (void *)(long)(i == 0)) && !pthread_detach(t));
    }
    while (ready < 4)
        usleep(1000);
    puts("ok");
    mark_last();
    return 0;
}
