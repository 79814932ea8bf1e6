// what: threads with PTHREAD_STACK_MIN-sized stacks allocate while using 4 KiB of the stack
// themselves
// build: -pthread -Wl,-z,now
// exit: 0
// expect: mark_small_stack allocs=800 bytes=57600 leaked_blocks=8 leaked_bytes=576
// stack: mark_small_stack worker

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

NOINLINE void mark_small_stack(int leak)
{
    void *p = malloc(72);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}

NOINLINE void *worker(void *arg)
{
    char local[4096];
    memset(local, 7, sizeof local);
    KEEP(local);
    for (int i = 0; i < 100; i++)
        mark_small_stack(i == 0);
    for (size_t i = 0; i < sizeof local; i++)
        CHECK(local[i] == 7);
    return arg;
}

int main(void)
{
    pthread_attr_t attr;
    pthread_t t[8];
    pthread_attr_init(&attr);
    CHECK(!pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN));
    for (int i = 0; i < 8; i++)
        CHECK(!pthread_create(&t[i], &attr, worker, NULL));
    for (int i = 0; i < 8; i++)
        CHECK(!pthread_join(t[i], NULL));
    puts("ok");
    return 0;
}
