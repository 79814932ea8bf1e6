// what: threads that no call of pthread_create makes: C11 threads and a timer's notifications
// exit: 0
// expect: mark_c11 allocs=100 bytes=3400 leaked_blocks=1 leaked_bytes=34
// expect: mark_notified allocs=100 bytes=3800 leaked_blocks=10 leaked_bytes=380

#include <semaphore.h>
#include <signal.h>
#include <threads.h>
#include <time.h>

#include "scenario.h"

static sem_t done;

MARK(mark_c11, 34)
MARK(mark_notified, 38)

static int c11_worker(void *argument)
{
    mark_c11(100);
    return argument != NULL;
}

static void notified(union sigval value)
{
    mark_notified(10);
    sem_post(value.sival_ptr);
}

int main(void)
{
    thrd_t thread;
    CHECK(thrd_create(&thread, c11_worker, NULL) == thrd_success &&
          thrd_join(thread, NULL) == thrd_success);
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value.sival_ptr = &done};
    struct itimerspec soon = {.it_value.tv_nsec = 1000};
    event.sigev_notify_function = notified;
    CHECK(!sem_init(&done, 0, 0) && !timer_create(CLOCK_MONOTONIC, &event, &timer));
    for (int i = 0; i < 10; i++)
        CHECK(!timer_settime(timer, 0, &soon, NULL) && !sem_wait(&done));
    puts("ok");
    return 0;
}
