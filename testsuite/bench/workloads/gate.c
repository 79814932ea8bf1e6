/* Preloaded, it holds a program back until a byte comes on standard input, so that a profiler can
 * attach. On standard error it says "ready", and at the end the seconds since that byte. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double began;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((constructor)) static void wait_at_gate(void)
{
    char byte;
    dprintf(STDERR_FILENO, "ready\n");
    if (read(STDIN_FILENO, &byte, 1) == 1)
        began = now();
}

__attribute__((destructor)) static void tell_time(void)
{
    dprintf(STDERR_FILENO, "%f\n", now() - began);
}
