// what: threads start, allocate and end under a fast timer whose handler does not restart calls
// racy: yes
// exit: 0
// expect: mark_in_storm allocs=200000 bytes=9600000 leaked_blocks=40 leaked_bytes=1920
// stack: mark_in_storm worker

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "scenario.h"

MARK(mark_in_storm, 48)

static void on_tick(int number)
{
    (void)number;
}

static void mask_ticks(int how)
{
    sigset_t ticks;
    CHECK(!sigemptyset(&ticks) && !sigaddset(&ticks, SIGALRM) &&
          !pthread_sigmask(how, &ticks, NULL));
}

NOINLINE void *worker(void *argument)
{
    mask_ticks(SIG_UNBLOCK);
    mark_in_storm(5000);
    return argument;
}

int main(void)
{
    struct sigaction action = {.sa_handler = on_tick};
    struct itimerval fast = {{0, 50}, {0, 50}};
    mask_ticks(SIG_BLOCK);
    CHECK(!sigaction(SIGALRM, &action, NULL) && !setitimer(ITIMER_REAL, &fast, NULL));
    for (int round = 0; round < 10; round++) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++)
            CHECK(!pthread_create(&threads[i], NULL, worker, NULL));
        for (int i = 0; i < 4; i++)
            CHECK(!pthread_join(threads[i], NULL));
    }
    puts("ok");
    return 0;
}
