// what: allocation at the bottom of a 5,000-deep recursion, and at every 50th level on the way back
// exit: 0
// warn: truncated
// expect: mark_bottom allocs=10 bytes=1280 leaked_blocks=10 leaked_bytes=1280
// expect: mark_on_the_way allocs=1000 bytes=32000 leaked_blocks=0 leaked_bytes=0
// stack: mark_bottom descend start_descent main
// stack: mark_on_the_way descend start_descent main

/* The stack lines ask for the outermost frames too: a profiler that keeps only the innermost
   N frames gets the counts right and these lines wrong. */

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "scenario.h"

NOINLINE void mark_bottom(void)
{
    void *p = malloc(128);
    KEEP(p);
}
NOINLINE void mark_on_the_way(void)
{
    void *p = malloc(32);
    KEEP(p);
    free(p);
    BARRIER();
}

NOINLINE int descend(int level)
{
    int below = 0;
    if (level == 5000)
        mark_bottom();
    else
        below = descend(level + 1);
    if (level % 50 == 0)
        mark_on_the_way();
    BARRIER();
    return below + 1;
}

NOINLINE void start_descent(void)
{
    CHECK(descend(1) == 5000);
}

int main(void)
{
    for (int i = 0; i < 10; i++)
        start_descent();
    puts("ok");
    return 0;
}
