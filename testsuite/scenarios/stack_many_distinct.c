// what: 16,384 distinct stacks, each visited twice, in an order that keeps changing the outer
// frames
// exit: 0
// expect: mark_leaf allocs=32768 bytes=131072 leaked_blocks=32768 leaked_bytes=131072
// expect: go_left allocs=32766
// expect: go_right allocs=32766
// stack: mark_leaf main

#include "scenario.h"

MARK(mark_leaf, 4)

void go_left(unsigned path, int depth), go_right(unsigned path, int depth);

static inline void step(unsigned path, int depth)
{
    if (depth == 0)
        mark_leaf(1);
    else
        (path & 1 ? go_right : go_left)(path >> 1, depth - 1);
}

NOINLINE void go_left(unsigned path, int depth)
{
    step(path, depth);
    KEEP(1);
}

NOINLINE void go_right(unsigned path, int depth)
{
    step(path, depth);
    KEEP(2);
}

int main(void)
{
    for (unsigned path = 0; path < 2 << 14; path++)
        step(path, 14);
    puts("ok");
    return 0;
}
