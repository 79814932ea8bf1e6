// what: the same deep recursion under different outermost frames, whose old words stay in place
// exit: 0
// warn: truncated
// expect: mark_under_bare allocs=30 bytes=480
// expect: mark_under_padded allocs=30 bytes=960
// expect: bare_root allocs=30 bytes=480
// expect: padded_root allocs=30 bytes=960
// expect: mark_each_level allocs=60 bytes=480
// expect: ladder_root allocs=60 bytes=480
// stack: mark_under_bare descend bare_root main
// stack: mark_under_padded descend padded_root main
// stack: mark_each_level ladder ladder_root main

/* Both roots are called from one place. The padded one leaves the bare one's outermost frames
 * unwritten, and with some of the paddings its recursion ends on the very same addresses. */
#include <alloca.h>
#include <stdlib.h>

#include "scenario.h"

enum { DEPTH = 40000, RUNGS = 30, PADDING = 16 * 1024, ALIGNMENTS = 6 };

static char *bottom;

#define TRANSIENT(name, size)       \
    NOINLINE void name(void)        \
    {                               \
        void *block = malloc(size); \
        KEEP(block);                \
        free(block);                \
        BARRIER();                  \
    }
TRANSIENT(mark_under_bare, 16)
TRANSIENT(mark_under_padded, 32)
TRANSIENT(mark_each_level, 8)

NOINLINE void descend(void (*mark)(void))
{
    if ((char *)__builtin_frame_address(0) > bottom)
        descend(mark);
    else
        mark();
    BARRIER();
}

NOINLINE void bare_root(size_t padding)
{
    (void)padding;
    descend(mark_under_bare);
    BARRIER();
}

NOINLINE void padded_root(size_t padding)
{
    void *unwritten = alloca(padding);
    KEEP(unwritten);
    descend(mark_under_padded);
    BARRIER();
}

NOINLINE void ladder(int levels)
{
    if (levels <= RUNGS)
        mark_each_level();
    if (levels > 1)
        ladder(levels - 1);
    if (levels <= RUNGS)
        mark_each_level();
    BARRIER();
}

NOINLINE void ladder_root(void)
{
    ladder(DEPTH);
    BARRIER();
}

int main(void)
{
    static void (*volatile const roots[])(size_t) = {bare_root, padded_root};
    bottom = (char *)__builtin_frame_address(0) - (size_t)DEPTH * 32;
    for (volatile size_t i = 0; i < 60; i++)
        roots[i % 2](PADDING + i / 2 % ALIGNMENTS * 16);
    ladder_root();
    return 0;
}
