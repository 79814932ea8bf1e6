// what: realloc and reallocarray from NULL, growing, shrinking, to zero, and failing (the old block
// stays live)
// exit: 0
// expect: mark_from_null allocs=100 bytes=3200 leaked_blocks=0 leaked_bytes=0
// expect: mark_grow allocs=100 bytes=20000000 leaked_blocks=0 leaked_bytes=0
// expect: mark_shrink allocs=100 bytes=4800 leaked_blocks=10 leaked_bytes=480
// expect: mark_to_zero allocs=0 bytes=0 leaked_blocks=0 leaked_bytes=0
// expect: mark_survivor allocs=7 bytes=560 leaked_blocks=7 leaked_bytes=560
// expect: mark_failing allocs=0 bytes=0 leaked_blocks=0 leaked_bytes=0
// expect: mark_array allocs=20 bytes=4800 leaked_blocks=1 leaked_bytes=400
// stack: mark_grow main
// stack: mark_array main

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

static volatile size_t size_max = SIZE_MAX, zero = 0;
static void *volatile null; /* stops the compiler turning realloc(NULL, n) into malloc(n) */

NOINLINE char *mark_from_null(void)
{
    char *p = realloc(null, 32);
    KEEP(p);
    return p;
}
NOINLINE char *mark_grow(char *p)
{
    p = realloc(p, 200000);
    KEEP(p);
    return p;
}
NOINLINE char *mark_shrink(char *p)
{
    p = realloc(p, 48);
    KEEP(p);
    return p;
}
NOINLINE char *mark_to_zero(char *p)
{
    p = realloc(p, zero);
    KEEP(p);
    return p;
}
NOINLINE char *mark_survivor(void)
{
    char *p = malloc(80);
    KEEP(p);
    return p;
}

NOINLINE void mark_failing(void *volatile p)
{
    errno = 0;
    BARRIER();
    void *q = realloc(p, size_max / 4);
    KEEP(q);
    CHECK(!q && errno == ENOMEM);
    errno = 0;
    BARRIER();
    q = reallocarray(p, size_max / 2 + 2, 2); /* the product wraps to 2 */
    KEEP(q);
    CHECK(!q && errno == ENOMEM);
}

NOINLINE void mark_array(int leak)
{
    long *p = reallocarray(null, 10, sizeof *p);
    CHECK(p);
    p[9] = 42;
    KEEP(p);
    p = reallocarray(p, 50, sizeof *p);
    KEEP(p);
    CHECK(p && p[9] == 42);
    if (!leak)
        free(p);
    BARRIER();
}

int main(void)
{
    for (int i = 0; i < 100; i++) {
        char *p = mark_from_null();
        CHECK(p);
        strcpy(p, "contents survive");
        CHECK((p = mark_grow(p)) && !strcmp(p, "contents survive"));
        CHECK((p = mark_shrink(p)) && !strcmp(p, "contents survive"));
        if (i % 10)
            CHECK(!mark_to_zero(p)); /* glibc frees the block and returns NULL */
    }
    for (int i = 0; i < 7; i++) {
        char *p = mark_survivor();
        strcpy(p, "still here");
        mark_failing(p);
        CHECK(!strcmp(p, "still here"));
    }
    for (int i = 0; i < 10; i++)
        mark_array(i == 0);
    puts("ok");
    return 0;
}
