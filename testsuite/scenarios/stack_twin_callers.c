// what: two callers with identical frames reach one allocating function at the same stack pointer,
// in irregular order
// exit: 0
// expect: mark_left allocs=3000 bytes=192000 leaked_blocks=30 leaked_bytes=1920
// expect: mark_right allocs=7000 bytes=448000 leaked_blocks=0 leaked_bytes=0
// expect: mark_shared allocs=10000 bytes=640000 leaked_blocks=30 leaked_bytes=1920
// stack: mark_left main
// stack: mark_right main
// stack: mark_shared middle main

/* The two stacks differ in a single return address, ten frames above malloc. Here mark_left and
   mark_right allocate through mark_shared rather than directly: that is the point of the case. */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

static void *last_frame;

NOINLINE void *mark_shared(void)
{
    void *frame = __builtin_frame_address(0), *p = malloc(64);
    KEEP(p);
    CHECK(!last_frame || last_frame == frame);
    last_frame = frame;
    return p;
}

NOINLINE void *middle(int depth)
{
    void *p = depth ? middle(depth - 1) : mark_shared();
    KEEP(p);
    return p;
}
NOINLINE void *mark_left(void)
{
    void *p = middle(7);
    KEEP(p);
    return p;
}
NOINLINE void *mark_right(void)
{
    void *p = middle(7);
    KEEP(p);
    return p;
}

int main(void)
{
    static void *(*volatile callers[2])(void) = {mark_right, mark_left};
    int lefts = 0;
    for (int i = 0; i < 10000; i++) {
        int left = i * 37 % 100 < 30;
        void *p = callers[left]();
        if (!left || lefts++ % 100)
            free(p);
    }
    CHECK(lefts == 3000);
    puts("ok");
    return 0;
}
