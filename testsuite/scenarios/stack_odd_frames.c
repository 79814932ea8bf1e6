// what: the stack passes through alloca, VLA, over-aligned, realigned-with-stack-arguments and 256
// KiB frames
// exit: 0
// expect: mark_leaf allocs=300 bytes=13200 leaked_blocks=3 leaked_bytes=132
// expect: mark_vla allocs=300 bytes=6000 leaked_blocks=0 leaked_bytes=0
// stack: mark_leaf with_alloca with_vla over_aligned realigned big_frame main
// stack: mark_vla realigned big_frame main

#include <alloca.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

NOINLINE void mark_leaf(int leak)
{
    void *p = malloc(44);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}

NOINLINE void mark_vla(int n)
{
    char v[n * 5 + 1];
    KEEP(v);
    void *p = malloc(20);
    KEEP(p);
    free(p);
    KEEP(v);
}

NOINLINE void with_alloca(int n)
{
    char *a = alloca(n * 13 + 1);
    memset(a, 0x5a, n * 13 + 1);
    KEEP(a);
    mark_leaf(n % 100 == 0);
    CHECK(a[0] == 0x5a && a[n * 13] == 0x5a);
}

NOINLINE void with_vla(int n)
{
    long v[300 - n];
    KEEP(v);
    with_alloca(n);
    KEEP(v);
}
NOINLINE void over_aligned(int n)
{
    _Alignas(4096) char page[64];
    KEEP(page);
    with_vla(n);
    KEEP(page);
}

/* With GCC, this frame's CFA is a DWARF expression that reads memory. */
NOINLINE long realigned(int n, long b, long c, long d, long e, long f, long g, long h)
{
    _Alignas(64) char line[64];
    char v[n + 1];
    KEEP(line);
    KEEP(v);
    over_aligned(n);
    mark_vla(n);
    KEEP(line);
    KEEP(v);
    return b + c + d + e + f + g + h;
}

NOINLINE void big_frame(int n)
{
    char big[256 * 1024];
    KEEP(big);
    CHECK(realigned(n, 1, 2, 3, 4, 5, 6, 7) == 28);
    KEEP(big);
}

int main(void)
{
    for (int i = 0; i < 300; i++)
        big_frame(i);
    puts("ok");
    return 0;
}
