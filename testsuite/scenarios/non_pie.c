// what: a non-PIE executable takes the addresses of malloc and free, which makes its PLT entries
// their canonical addresses
// build: -fno-pie -no-pie
// exit: 0
// expect: mark_direct allocs=100 bytes=2800 leaked_blocks=1 leaked_bytes=28
// expect: mark_by_pointer allocs=100 bytes=9200 leaked_blocks=1 leaked_bytes=92
// stack: mark_direct work main
// stack: mark_by_pointer work main

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

static void *(*volatile allocate)(size_t);
static void (*volatile release)(void *);

NOINLINE void mark_direct(int leak)
{
    void *p = malloc(28);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}
NOINLINE void mark_by_pointer(int leak)
{
    void *p = allocate(92);
    KEEP(p);
    if (!leak)
        release(p);
    BARRIER();
}
NOINLINE void work(int leak)
{
    mark_direct(leak);
    mark_by_pointer(leak);
    BARRIER();
}

int main(void)
{
    allocate = malloc;
    release = free;
    CHECK((uintptr_t)work < 1ul << 31);
    for (int i = 0; i < 100; i++)
        work(i == 0);
    puts("ok");
    return 0;
}
