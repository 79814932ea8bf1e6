// what: ucontext coroutines allocate on their own guarded 64 KiB stacks, which are unmapped and
// mapped again
// exit: 0
// expect: mark_ping allocs=500 bytes=18000 leaked_blocks=0 leaked_bytes=0
// expect: mark_pong allocs=500 bytes=26000 leaked_blocks=5 leaked_bytes=260
// expect: mark_scheduler allocs=500 bytes=6000 leaked_blocks=0 leaked_bytes=0
// stack: mark_ping ping
// stack: mark_pong pong
// stack: mark_scheduler main

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenario.h"

enum { STACK = 65536, GUARD = 4096 };
static ucontext_t scheduler, task[2];
static void *message;
static int finished;

NOINLINE void *mark_ping(void)
{
    void *p = malloc(36);
    KEEP(p);
    return p;
}
NOINLINE void mark_pong(int leak)
{
    void *p = malloc(52);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}
NOINLINE void mark_scheduler(void)
{
    void *p = malloc(12);
    KEEP(p);
    free(p);
    BARRIER();
}

NOINLINE void ping(void)
{
    for (int i = 0; i < 100; i++) {
        message = mark_ping();
        swapcontext(&task[0], &scheduler);
    }
    finished++;
}
NOINLINE void pong(void)
{
    for (int i = 0; i < 100; i++) {
        free(message);
        mark_pong(i == 0);
        swapcontext(&task[1], &scheduler);
    }
    finished++;
}

NOINLINE char *create(ucontext_t *c, void (*entry)(void))
{
    char *map = mmap(NULL, STACK + 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(map != MAP_FAILED && !mprotect(map + GUARD, STACK, PROT_READ | PROT_WRITE) &&
          !getcontext(c));
    c->uc_stack.ss_sp = map + GUARD;
    c->uc_stack.ss_size = STACK;
    c->uc_link = &scheduler;
    makecontext(c, entry, 0);
    return map;
}

int main(void)
{
    for (int round = 0; round < 5; round++) {
        char *a = create(&task[0], ping), *b = create(&task[1], pong);
        for (int i = 0; i <= 100; i++) {
            swapcontext(&scheduler, &task[0]);
            swapcontext(&scheduler, &task[1]);
            if (i < 100)
                mark_scheduler();
        }
        munmap(a, STACK + 2 * GUARD);
        munmap(b, STACK + 2 * GUARD);
    }
    CHECK(finished == 10);
    puts("ok");
    return 0;
}
