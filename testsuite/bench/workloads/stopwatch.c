/* One thread watches the clock while THREADS others sleep. For each line on standard input it says
 * the longest time, in seconds, for which it has not run.  Usage: stopwatch THREADS */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static _Atomic int64_t longest;

static void *watch(void *unused)
{
    for (int64_t last = 0, now;; last = now) {
        struct timespec time;
        clock_gettime(CLOCK_MONOTONIC, &time);
        now = time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
        if (last && now - last > longest)
            longest = now - last;
    }
    return unused;
}

static void *rest(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 0; i >= 0; i--)
        pthread_create(&thread, NULL, i ? rest : watch, NULL);
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1; longest = 0) {
        usleep(2000);
        dprintf(STDERR_FILENO, "%f\n", (double)longest / 1e9);
    }
    return 0;
}
