// what: malloc, calloc, zero sizes, failing calls and calloc overflow; errno and the signal mask
// must survive
// exit: 0
// expect: mark_malloc allocs=1000 bytes=64000 leaked_blocks=10 leaked_bytes=640
// expect: mark_calloc allocs=500 bytes=60000 leaked_blocks=5 leaked_bytes=600
// expect: mark_zero_size allocs=20 bytes=0 leaked_blocks=2 leaked_bytes=0
// expect: mark_failing allocs=0 bytes=0 leaked_blocks=0 leaked_bytes=0
// stack: mark_malloc main
// stack: mark_calloc main

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

static volatile size_t size_max = SIZE_MAX, zero = 0;

NOINLINE void mark_malloc(int leak)
{
    errno = EDOM;
    BARRIER();
    char *p = malloc(64);
    KEEP(p);
    CHECK(p && errno == EDOM && (uintptr_t)p % 16 == 0);
    memset(p, 0xa5, 64);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
    CHECK(errno == EDOM);
}

NOINLINE void mark_calloc(int leak)
{
    char *p = calloc(10, 12);
    KEEP(p);
    CHECK(p);
    for (int i = 0; i < 120; i++)
        CHECK(p[i] == 0);
    memset(p, 0xff, 120); /* the next calloc has to clear it again */
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}

NOINLINE void mark_zero_size(int leak)
{
    void *a = malloc(zero), *b = calloc(zero, 8);
    KEEP(a);
    KEEP(b);
    CHECK(a && b && a != b);
    if (!leak) {
        free(a);
        free(b);
    }
    BARRIER();
}

#define MUST_FAIL(call)               \
    do {                              \
        errno = 0;                    \
        BARRIER();                    \
        void *p = (call);             \
        KEEP(p);                      \
        CHECK(!p && errno == ENOMEM); \
    } while (0)
NOINLINE void mark_failing(void)
{
    MUST_FAIL(malloc(size_max));
    MUST_FAIL(malloc(size_max / 4));
    MUST_FAIL(calloc(size_max / 2 + 2, 2)); /* the product wraps to 2 */
    MUST_FAIL(calloc(size_max, size_max));  /* the product wraps to 1 */
    free((void *)zero);
    BARRIER();
}

int main(void)
{
    sigset_t want, got;
    sigemptyset(&want);
    sigaddset(&want, SIGUSR2);
    sigprocmask(SIG_SETMASK, &want, NULL);
    for (int i = 0; i < 1000; i++)
        mark_malloc(i % 100 == 0);
    mark_failing();
    for (int i = 0; i < 500; i++)
        mark_calloc(i % 100 == 0);
    for (int i = 0; i < 10; i++)
        mark_zero_size(i == 0);
    sigprocmask(SIG_SETMASK, NULL, &got);
    for (int s = 1; s < 32; s++)
        CHECK(sigismember(&got, s) == (s == SIGUSR2));
    puts("ok");
    return 0;
}
