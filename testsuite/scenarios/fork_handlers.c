// what: pthread_atfork handlers, registered before the profiler's, allocate in the parent and in
// the child
// exit: 0
// expect: mark_prepare allocs=50 bytes=1000 leaked_blocks=10 leaked_bytes=200
// expect: mark_in_parent allocs=50 bytes=1500 leaked_blocks=10 leaked_bytes=300
// expect: mark_in_child allocs=50 bytes=2000 leaked_blocks=10 leaked_bytes=400

#include <pthread.h>

#include "scenario.h"

MARK(mark_prepare, 20)
MARK(mark_in_parent, 30)
MARK(mark_in_child, 40)

static void prepare(void)
{
    mark_prepare(5);
}

static void in_parent(void)
{
    mark_in_parent(5);
}

static void in_child(void)
{
    mark_in_child(5);
}

static void register_handlers(void)
{
    CHECK(!pthread_atfork(prepare, in_parent, in_child));
}

__attribute__((section(".preinit_array"),
               used)) static void (*run_earliest)(void) = register_handlers;

int main(void)
{
    for (int i = 0; i < 10; i++)
        IN_CHILD(BARRIER());
    puts("ok");
    return 0;
}
