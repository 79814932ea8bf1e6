// what: the program sends itself SIGKILL right after allocating, so no exit handler runs
// exit: 137
// expect: mark_work allocs=1000 bytes=64000 leaked_blocks=10 leaked_bytes=640
// expect: mark_last_words allocs=1 bytes=777 leaked_blocks=1 leaked_bytes=777
// stack: mark_last_words main

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

NOINLINE void mark_work(int leak)
{
    void *p = malloc(64);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}
NOINLINE void mark_last_words(void)
{
    void *p = malloc(777);
    KEEP(p);
}

int main(void)
{
    CHECK(write(1, "ok\n", 3) == 3);
    for (int i = 0; i < 1000; i++)
        mark_work(i % 100 == 0);
    mark_last_words();
    kill(getpid(), SIGKILL);
    return 1;
}
