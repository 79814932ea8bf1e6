// what: the executable defines malloc and friends as counting wrappers that forward to
// dlsym(RTLD_NEXT)
// build: -ldl -fno-builtin
// exit: 0
// warn: malloc
// expect: mark_wrapped allocs=400 bytes=48000 leaked_blocks=2 leaked_bytes=400
// stack: mark_wrapped main

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

static volatile unsigned long calls;

static void *(*next_malloc)(size_t), *(*next_calloc)(size_t, size_t),
    *(*next_realloc)(void *, size_t);
static void (*next_free)(void *);

/* All four at once: looking one up later could itself call free. */
static void resolve(void)
{
    if (next_free)
        return;
    next_malloc = dlsym(RTLD_NEXT, "malloc");
    next_calloc = dlsym(RTLD_NEXT, "calloc");
    next_realloc = dlsym(RTLD_NEXT, "realloc");
    next_free = dlsym(RTLD_NEXT, "free");
}

NOINLINE void *malloc(size_t n)
{
    resolve();
    void *p = next_malloc(n);
    calls++;
    return p;
}
NOINLINE void *calloc(size_t m, size_t n)
{
    resolve();
    void *p = next_calloc(m, n);
    calls++;
    return p;
}
NOINLINE void *realloc(void *p, size_t n)
{
    resolve();
    p = next_realloc(p, n);
    calls++;
    return p;
}
NOINLINE void free(void *p)
{
    resolve();
    next_free(p);
    BARRIER();
}

NOINLINE void mark_wrapped(int leak)
{
    char *p = malloc(40);
    CHECK(p);
    p[39] = 9;
    p = realloc(p, 200);
    CHECK(p && p[39] == 9);
    if (!leak)
        free(p);
    BARRIER();
}

int main(void)
{
    unsigned long before = calls;
    for (int i = 0; i < 200; i++)
        mark_wrapped(i % 100 == 0);
    CHECK(calls - before >= 400);
    puts("ok");
    return 0;
}
