// what: a timer's handler leaves by siglongjmp, from plain code or from a loop of mmap calls
// variant: from_loop
// variant: from_mmap -DFROM_MMAP
// racy: yes
// exit: 0
// expect: mark_after_jump allocs=5000 bytes=160000 leaked_blocks=500 leaked_bytes=16000
// stack: mark_after_jump main

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "scenario.h"

static sigjmp_buf restart;
static volatile sig_atomic_t armed, rounds;

MARK(mark_after_jump, 32)

static void on_tick(int number)
{
    if (armed) {
        armed = 0;
        siglongjmp(restart, number);
    }
}

NOINLINE void wait_for_jump(void)
{
    for (armed = 1; armed;) {
#ifdef FROM_MMAP
        munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
#endif
    }
}

int main(void)
{
    struct itimerval fast = {{0, 200}, {0, 200}}, off = {{0, 0}, {0, 0}};
    CHECK(signal(SIGALRM, on_tick) != SIG_ERR && !setitimer(ITIMER_REAL, &fast, NULL));
    (void)sigsetjmp(restart, 1);
    if (rounds++ < 500) {
        mark_after_jump(10);
        wait_for_jump();
    }
    CHECK(!setitimer(ITIMER_REAL, &off, NULL));
    puts("ok");
    return 0;
}
