// what: posix_memalign, aligned_alloc, memalign, valloc and pvalloc, including calls that fail
// exit: 0
// expect: mark_posix_memalign allocs=100 bytes=10000 leaked_blocks=1 leaked_bytes=100
// expect: mark_aligned_alloc allocs=100 bytes=51200 leaked_blocks=1 leaked_bytes=512
// expect: mark_memalign allocs=100 bytes=30000 leaked_blocks=1 leaked_bytes=300
// expect: mark_valloc allocs=100 bytes=500000 leaked_blocks=1 leaked_bytes=5000
// expect: mark_pvalloc allocs=100 bytes=819200 leaked_blocks=1 leaked_bytes=8192
// expect: mark_failing allocs=0 bytes=0 leaked_blocks=0 leaked_bytes=0
// stack: mark_posix_memalign main
// stack: mark_aligned_alloc main

#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

static volatile size_t size_max = SIZE_MAX;

NOINLINE void *mark_posix_memalign(void)
{
    void *p;
    CHECK(!posix_memalign(&p, 64, 100));
    KEEP(p);
    return p;
}
NOINLINE void *mark_aligned_alloc(void)
{
    void *p = aligned_alloc(256, 512);
    KEEP(p);
    return p;
}
NOINLINE void *mark_memalign(void)
{
    void *p = memalign(1024, 300);
    KEEP(p);
    return p;
}
NOINLINE void *mark_valloc(void)
{
    void *p = valloc(5000);
    KEEP(p);
    return p;
}
/* Whole pages, so that the requested and the rounded size agree. */
NOINLINE void *mark_pvalloc(void)
{
    void *p = pvalloc(8192);
    KEEP(p);
    return p;
}

NOINLINE void mark_failing(void)
{
    static char stale;
    void *p = &stale; /* not a block: a failed call must not record it */
    KEEP(&p);
    CHECK(posix_memalign(&p, 24, 100) == EINVAL);
    CHECK(posix_memalign(&p, 64, size_max / 4) == ENOMEM);
    p = memalign(64, size_max / 4);
    KEEP(p);
    CHECK(!p);
}

NOINLINE void use(void *p, size_t align, size_t size, int leak)
{
    CHECK(p && (uintptr_t)p % align == 0 && malloc_usable_size(p) >= size);
    memset(p, 1, size);
    KEEP(p);
    if (!leak)
        free(p);
}

int main(void)
{
    for (int i = 0; i < 100; i++) {
        use(mark_posix_memalign(), 64, 100, i == 50);
        use(mark_aligned_alloc(), 256, 512, i == 50);
        use(mark_memalign(), 1024, 300, i == 50);
        use(mark_valloc(), 4096, 5000, i == 50);
        use(mark_pvalloc(), 4096, 8192, i == 50);
    }
    mark_failing();
    puts("ok");
    return 0;
}
