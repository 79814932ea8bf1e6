// what: the executable defines a complete malloc of its own, which comes before any preloaded
// library
// build: -fno-builtin
// exit: 0
// warn: malloc
// says: malloc

/* Symbol interposition cannot see these calls: the program must still work, and the report must
   say why it saw nothing. */

#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

static _Alignas(4096) char arena[256 << 20]; /* never reused, so always zero */
static size_t used;

static void *take(size_t align, size_t n)
{
    if (align < 16)
        align = 16;
    if (n > sizeof arena || align > sizeof arena)
        return errno = ENOMEM, NULL;
    size_t span = n + align + 16, at = __atomic_fetch_add(&used, span, __ATOMIC_RELAXED);
    if (at + span > sizeof arena)
        return errno = ENOMEM, NULL;
    size_t *p = (size_t *)(((uintptr_t)arena + at + 16 + align - 1) & -align);
    p[-1] = n;
    return p;
}

NOINLINE void *malloc(size_t n)
{
    return take(16, n);
}
NOINLINE void free(void *p)
{
    CHECK(!p || (uintptr_t)p - (uintptr_t)arena < sizeof arena);
}
void *calloc(size_t m, size_t n)
{
    return take(16, __builtin_mul_overflow(m, n, &n) ? SIZE_MAX : n);
}
void *memalign(size_t align, size_t n)
{
    return take(align, n);
}
void *aligned_alloc(size_t align, size_t n)
{
    return take(align, n);
}
void *valloc(size_t n)
{
    return take(4096, n);
}
void *pvalloc(size_t n)
{
    return take(4096, (n + 4095) & -4096ul);
}
int posix_memalign(void **p, size_t align, size_t n)
{
    return (*p = take(align, n)) ? 0 : ENOMEM;
}
size_t malloc_usable_size(void *p)
{
    return p ? ((size_t *)p)[-1] : 0;
}
void *realloc(void *old, size_t n)
{
    size_t had = malloc_usable_size(old);
    void *p = take(16, n);
    if (p && old)
        memcpy(p, old, had < n ? had : n);
    return p;
}

NOINLINE void mark_own(int leak)
{
    void *p = malloc(64);
    KEEP(p);
    CHECK(p);
    if (!leak)
        free(p);
    BARRIER();
}

int main(void)
{
    for (int i = 0; i < 200; i++)
        mark_own(i % 100 == 0);
    free(strdup("libc must use this allocator too"));
    puts("ok");
    return 0;
}
