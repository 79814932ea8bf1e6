// what: a 20 kHz timer's handler maps and unmaps memory, also while malloc is interrupted
// racy: yes
// exit: 0
// expect: mark_interrupted allocs=200000 bytes=8000000 leaked_blocks=2000 leaked_bytes=80000
// stack: mark_interrupted main

#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "scenario.h"

MARK(mark_interrupted, 40)

static void on_tick(int number)
{
    int saved_errno = errno;
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(number == SIGALRM && page != MAP_FAILED && !munmap(page, 4096));
    errno = saved_errno;
}

int main(void)
{
    struct itimerval fast = {{0, 50}, {0, 50}}, off = {{0, 0}, {0, 0}};
    CHECK(signal(SIGALRM, on_tick) != SIG_ERR && !setitimer(ITIMER_REAL, &fast, NULL));
    for (int i = 0; i < 2000; i++)
        mark_interrupted(100);
    CHECK(!setitimer(ITIMER_REAL, &off, NULL));
    puts("ok");
    return 0;
}
