// what: a SIGSEGV handler on an alternate stack allocates and jumps out, after a bad store and
// after a stack overflow
// exit: 0
// warn: truncated
// expect: mark_in_handler allocs=20 bytes=1600 leaked_blocks=10 leaked_bytes=800
// expect: mark_recovered allocs=100 bytes=1600 leaked_blocks=10 leaked_bytes=160
// stack: mark_in_handler on_fault
// stack: mark_recovered main

#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>

#include "scenario.h"

static sigjmp_buf restart;
static volatile int rounds, for_ever = 1;
static int *volatile nowhere;

MARK(mark_in_handler, 80)
MARK(mark_recovered, 16)

NOINLINE void on_fault(int number)
{
    mark_in_handler(2);
    siglongjmp(restart, number);
}

NOINLINE void overflow(void)
{
    char frame[1024];
    KEEP(frame);
    if (for_ever)
        overflow();
    KEEP(frame);
}

int main(void)
{
    static char spare[65536];
    stack_t alternate = {.ss_sp = spare, .ss_size = sizeof spare};
    struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_ONSTACK};
    struct rlimit small = {1 << 20, 1 << 20};
    CHECK(!setrlimit(RLIMIT_STACK, &small));
    CHECK(!sigaltstack(&alternate, NULL) && !sigaction(SIGSEGV, &action, NULL));
    for (rounds = 0; rounds < 10; rounds++) {
        if (sigsetjmp(restart, 1))
            mark_recovered(10);
        else if (rounds % 2)
            overflow();
        else
            *nowhere = 1;
    }
    puts("ok");
    return 0;
}
