// what: the program caps its address space at 256 MiB, fills it, and goes on making small
// allocations at the limit
// exit: 0
// expect: mark_under_limit allocs=64 bytes=67108864 leaked_blocks=1 leaked_bytes=1048576
// expect: mark_at_limit allocs=20000 bytes=960000 leaked_blocks=20 leaked_bytes=960
// stack: mark_under_limit main
// stack: mark_at_limit main

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "scenario.h"

NOINLINE void *mark_under_limit(void)
{
    void *p = malloc(1 << 20);
    KEEP(p);
    return p;
}
NOINLINE void mark_at_limit(int leak)
{
    void *p = malloc(48);
    KEEP(p);
    CHECK(p);
    if (!leak)
        free(p);
    BARRIER();
}

int main(void)
{
    static void *held[64], *filler[256];
    struct rlimit limit = {256 << 20, 256 << 20};
    CHECK(!setrlimit(RLIMIT_AS, &limit));
    void *reserve = malloc(32768);
    KEEP(reserve);
    for (int i = 0; i < 64; i++)
        CHECK((held[i] = mark_under_limit()));
    int n = 0; /* unmarked: how many fit depends on what else is mapped */
    while (n < 256 && (filler[n] = malloc(1 << 20)))
        n++;
    KEEP(filler);
    CHECK(n < 256 && errno == ENOMEM);
    free(reserve);
    for (int i = 0; i < 20000; i++)
        mark_at_limit(i % 1000 == 0);
    while (n)
        free(filler[--n]);
    for (int i = 1; i < 64; i++)
        free(held[i]);
    puts("ok");
    return 0;
}
