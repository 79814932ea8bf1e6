// what: 2,000 short-lived threads, each handing one block to the thread that joins it
// build: -pthread
// racy: yes
// exit: 0
// expect: mark_scratch allocs=2000 bytes=192000 leaked_blocks=0 leaked_bytes=0
// expect: mark_result allocs=2000 bytes=64000 leaked_blocks=20 leaked_bytes=640
// stack: mark_result worker

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

NOINLINE void mark_scratch(void)
{
    void *p = malloc(96);
    KEEP(p);
    free(p);
    BARRIER();
}
NOINLINE long *mark_result(void)
{
    long *p = malloc(32);
    KEEP(p);
    return p;
}

NOINLINE void *worker(void *arg)
{
    mark_scratch();
    long *p = mark_result();
    *p = (long)arg;
    return p;
}

int main(void)
{
    for (long base = 0; base < 2000; base += 4) {
        pthread_t t[4];
        for (long i = 0; i < 4; i++)
            CHECK(!pthread_create(&t[i], NULL, worker, (void *)(base + i)));
        for (long i = 0; i < 4; i++) {
            void *p;
            CHECK(!pthread_join(t[i], &p) && *(long *)p == base + i);
            if ((base + i) % 100)
                free(p);
        }
    }
    puts("ok");
    return 0;
}
