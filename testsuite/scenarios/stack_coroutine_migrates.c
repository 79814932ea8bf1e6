// what: a coroutine whose stack comes from malloc is resumed by one thread after another
// exit: 0
// expect: mark_migrant allocs=500 bytes=33000 leaked_blocks=50 leaked_bytes=3300
// expect: mark_host allocs=500 bytes=3000 leaked_blocks=50 leaked_bytes=300
// stack: mark_migrant coroutine
// stack: mark_host host

#include <pthread.h>
#include <ucontext.h>

#include "scenario.h"

static ucontext_t task, host_context;

MARK(mark_migrant, 66)
MARK(mark_host, 6)

NOINLINE void coroutine(void)
{
    for (;;) {
        mark_migrant(10);
        swapcontext(&task, &host_context);
    }
}

NOINLINE void *host(void *argument)
{
    CHECK(!swapcontext(&host_context, &task));
    mark_host(10);
    return argument;
}

int main(void)
{
    CHECK(!getcontext(&task));
    task.uc_stack = (stack_t){.ss_sp = malloc(32768), .ss_size = 32768};
    makecontext(&task, coroutine, 0);
    for (int i = 0; i < 50; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, host, NULL) && !pthread_join(thread, NULL));
    }
    puts("ok");
    return 0;
}
