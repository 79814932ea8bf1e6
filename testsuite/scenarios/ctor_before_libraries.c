// what: the executable allocates from .preinit_array, before any library's constructor, and frees
// in its last destructor
// exit: 0
// expect: mark_preinit allocs=5000 bytes=120000 leaked_blocks=1 leaked_bytes=24
// expect: mark_held allocs=1 bytes=700 leaked_blocks=0 leaked_bytes=0
// expect: mark_destructor allocs=10 bytes=360 leaked_blocks=1 leaked_bytes=36
// stack: mark_preinit earliest

#include "scenario.h"

static void *held;

MARK(mark_preinit, 24)
MARK(mark_destructor, 36)

NOINLINE void *mark_held(void)
{
    void *block = malloc(700);
    KEEP(block);
    return block;
}

NOINLINE void earliest(void)
{
    mark_preinit(5000);
    held = mark_held();
}

__attribute__((section(".preinit_array"), used)) static void (*run_earliest)(void) = earliest;

__attribute__((destructor(101))) static void latest(void)
{
    free(held);
    mark_destructor(10);
}

int main(void)
{
    puts("ok");
    return 0;
}
