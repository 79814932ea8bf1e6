// what: prints its signal handlers, mask, timers, descriptors, threads, limits and umask, which
// must be the same as without the profiler
// exit: 0
// expect: mark_busy allocs=100000 bytes=6400000 leaked_blocks=1 leaked_bytes=64

#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "scenario.h"

MARK(mark_busy, 64)

static void print_entry_count(const char *path)
{
    DIR *folder = opendir(path);
    int count = 0;
    CHECK(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    printf("%s %d\n", path, count);
}

static void print_signals(void)
{
    sigset_t mask;
    stack_t alternate;
    CHECK(!sigprocmask(SIG_SETMASK, NULL, &mask) && !sigaltstack(NULL, &alternate));
    printf("alternate stack %d\n", alternate.ss_flags);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (!sigaction(number, NULL, &action))
            printf("signal %d: %d %d %d\n", number, action.sa_handler == SIG_DFL,
                   action.sa_handler == SIG_IGN, sigismember(&mask, number));
    }
}

int main(void)
{
    CHECK(errno == 0);
    mark_busy(100000);
    print_signals();
    print_entry_count("/proc/self/fd");
    print_entry_count("/proc/self/task");
    for (int which = ITIMER_REAL; which <= ITIMER_PROF; which++) {
        struct itimerval timer;
        CHECK(!getitimer(which, &timer) && !timerisset(&timer.it_value));
    }
    for (int which = 0; which < RLIM_NLIMITS; which++) {
        struct rlimit limit;
        CHECK(!getrlimit(which, &limit));
        printf("limit %d: %lu\n", which, limit.rlim_cur);
    }
    printf("umask %o\n", umask(0));
    CHECK(wait(NULL) == -1 && errno == ECHILD);
    return 0;
}
