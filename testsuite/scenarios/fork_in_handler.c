// what: a timer's handler forks, perhaps in the middle of malloc; the child returns into that call
// and then ends, long after its parent has gone on
// variant: fork -DFORK=fork()
// variant: _Fork -DFORK=_Fork()
// variant: syscall -DFORK=syscall(SYS_clone,SIGCHLD,0,0,0,0)
// racy: yes
// exit: 0
// expect: mark_parent allocs=100000 bytes=4000000 leaked_blocks=1 leaked_bytes=40

#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "scenario.h"

#ifndef FORK
#define FORK _Fork()
#endif

static volatile sig_atomic_t is_child, forks;

MARK(mark_parent, 40)

static void on_tick(int number)
{
    int saved_errno = errno;
    if (number == SIGALRM && forks < 30) {
        forks++;
        is_child = FORK == 0;
        if (is_child)
            usleep(2000 * forks);
    }
    errno = saved_errno;
}

int main(void)
{
    struct itimerval fast = {{0, 1000}, {0, 1000}}, off = {{0, 0}, {0, 0}};
    CHECK(signal(SIGALRM, on_tick) != SIG_ERR && !setitimer(ITIMER_REAL, &fast, NULL));
    for (int i = 0; forks < 30 && !is_child; i++) {
        void *block = malloc(16);
        KEEP(block);
        free(block);
    }
    CHECK(!setitimer(ITIMER_REAL, &off, NULL));
    if (is_child)
        _exit(0);
    mark_parent(100000);
    for (int i = 0, status; i < 30; i++)
        CHECK(wait(&status) > 0 && status == 0);
    puts("ok");
    return 0;
}
