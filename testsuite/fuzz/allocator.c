/* For seeds: an allocator whose names start with PREFIX, with a slow path and an inlined copy. */
#include <stddef.h>

#ifndef PREFIX
#define PREFIX my_
#endif
#define JOINED(prefix, name) prefix##name
#define PREFIXED(prefix, name) JOINED(prefix, name)

void *more_memory(size_t size);
__attribute__((cold)) void complain(void);

static char *next, *end;

static __attribute__((noinline)) void *_mi_malloc_generic(size_t size)
{
    next = more_memory(size + 4096);
    if (!next)
        complain();
    end = next + 4096;
    return end;
}

static inline __attribute__((always_inline)) void *take(size_t size)
{
    return size > (size_t)(end - next) ? _mi_malloc_generic(size) : (end -= size);
}

void *PREFIXED(PREFIX, malloc)(size_t size)
{
    return take(size);
}

void *PREFIXED(PREFIX, calloc)(size_t count, size_t size)
{
    if (__builtin_mul_overflow(count, size, &size))
        complain();
    return take(size);
}

void PREFIXED(PREFIX, free)(void *block)
{
    (void)block;
}

/* Named as a lambda of C++, and long enough for a look-up to meet it. */
void *make_nodes(void) __asm__("_ZZ4mainENKUlSt6vectorIiSaIiEEE0_clES1_");

void *make_nodes(void)
{
    return take(24) ? take(48) : take(96);
}
