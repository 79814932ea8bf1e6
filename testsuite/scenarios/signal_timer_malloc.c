// what: a fast timer's handler allocates, having interrupted any instruction outside malloc
// racy: yes
// exit: 0
// expect: mark_in_handler allocs=2000 bytes=48000 leaked_blocks=1000 leaked_bytes=24000
// expect: mark_between allocs=3000 bytes=168000 leaked_blocks=1000 leaked_bytes=56000
// stack: mark_in_handler on_tick main
// stack: mark_between main

#include <alloca.h>
#include <signal.h>
#include <sys/time.h>

#include "scenario.h"

static volatile sig_atomic_t invited;

MARK(mark_in_handler, 24)
MARK(mark_between, 56)

NOINLINE void on_tick(int number)
{
    if (number == SIGALRM && invited) {
        mark_in_handler(2);
        invited = 0;
    }
}

/* Mostly prologues and epilogues, where the unwind rules change with each instruction. */
NOINLINE void busy(int depth)
{
    char *scratch = alloca(depth * 16 + 1);
    KEEP(scratch);
    if (depth)
        busy(depth - 1);
    BARRIER();
}

int main(void)
{
    struct itimerval fast = {{0, 100}, {0, 100}}, off = {{0, 0}, {0, 0}};
    CHECK(signal(SIGALRM, on_tick) != SIG_ERR && !setitimer(ITIMER_REAL, &fast, NULL));
    for (int i = 0; i < 1000; i++) {
        mark_between(3);
        for (invited = 1; invited;)
            busy(i % 7);
    }
    CHECK(!setitimer(ITIMER_REAL, &off, NULL));
    puts("ok");
    return 0;
}
