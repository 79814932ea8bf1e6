// what: one function runs at the same stack pointer under two callers; a large alloca keeps the
// other caller's old frames intact above it
// exit: 0
// expect: via_short allocs=500 bytes=6000 leaked_blocks=500 leaked_bytes=6000
// expect: via_long allocs=500 bytes=6000 leaked_blocks=500 leaked_bytes=6000
// expect: middle allocs=500 bytes=6000 leaked_blocks=500 leaked_bytes=6000
// stack: via_long main
// stack: middle via_long main
// stack: mark_leaf sink_to main

/* Checking that the old return addresses are still in place is not enough here: only the saved
   frame pointer tells the two stacks apart. */

#include <alloca.h>
#include <stdint.h>

#include "scenario.h"

static uintptr_t floor_address;

MARK(mark_leaf, 12)

NOINLINE void sink_to(void)
{
    char *gap = alloca((uintptr_t)__builtin_frame_address(0) - floor_address);
    KEEP(gap);
    mark_leaf(1);
    KEEP(gap);
}

NOINLINE void middle(void)
{
    char padding[512];
    KEEP(padding);
    sink_to();
    KEEP(padding);
}

NOINLINE void via_long(void)
{
    char padding[512];
    KEEP(padding);
    middle();
    KEEP(padding);
}

NOINLINE void via_short(void)
{
    sink_to();
    BARRIER();
}

int main(void)
{
    static void (*volatile routes[])(void) = {via_long, via_short};
    floor_address = (uintptr_t)__builtin_frame_address(0) - 8192;
    for (int i = 0; i < 1000; i++)
        routes[i % 2]();
    puts("ok");
    return 0;
}
