// what: threads run on stacks that the program supplies, of changing sizes, and unmaps afterwards
// exit: 0
// expect: mark_on_own_stack allocs=3000 bytes=126000 leaked_blocks=30 leaked_bytes=1260
// stack: mark_on_own_stack worker

#include <pthread.h>
#include <sys/mman.h>

#include "scenario.h"

MARK(mark_on_own_stack, 42)

NOINLINE void *worker(void *argument)
{
    mark_on_own_stack(100);
    return argument;
}

int main(void)
{
    for (size_t i = 0; i < 30; i++) {
        size_t size = 32768 * (1 + i % 5);
        void *stack = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        pthread_attr_t attributes;
        pthread_t thread;
        CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstack(&attributes, stack, size));
        CHECK(!pthread_create(&thread, &attributes, worker, NULL) && !pthread_join(thread, NULL));
        CHECK(!munmap(stack, size));
    }
    puts("ok");
    return 0;
}
