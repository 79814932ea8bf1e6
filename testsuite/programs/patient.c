/* Runs the steps that its arguments name, and waits for files between them, so that a test can
 * change the world at a known point. `wait:NAME` makes NAME.waiting and goes on once NAME exists.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "testsuite/programs/waiting.h"
#include "testsuite/scenarios/scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { CALLS = 20000, LARGE = 200 << 20 };

MARK(work, 777)
MARK(little, 55)

static char *program;
static int run_steps(void *steps);

/* What the kernel does to an idle process when memory is short. */
static void lose_shared_pages(void)
{
    FILE *maps = fopen("/proc/thread-self/maps", "r");
    char *line = NULL, *rest;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        if (strncmp(rest, " rw-s", 5) == 0)
            CHECK(!madvise((void *)start, end - start, MADV_DONTNEED));
    }
    free(line);
    fclose(maps);
}

static void *run_in_thread(void *steps)
{
    exit(run_steps(steps));
}

/* Those steps after which another process, thread or image runs the rest. */
static void hand_over(char **step)
{
    static _Alignas(16) char stack[1 << 18];
    pthread_t thread;
    if (strcmp(*step, "daemon") == 0 && fork() != 0)
        exit(0);
    if (strcmp(*step, "thread") == 0 && !pthread_create(&thread, NULL, run_in_thread, step + 1))
        syscall(SYS_exit, 0);
    if (strcmp(*step, "share") == 0 && clone(run_steps, stack + sizeof stack, CLONE_VM, step + 1))
        syscall(SYS_exit_group, 0);
    if (strcmp(*step, "exec") == 0)
        execv(program, step);
    if (strcmp(*step, "raw-exec") == 0)
        syscall(SYS_execve, program, step, environ);
}

static int run_steps(void *steps)
{
    for (char **step = steps; *step; step++) {
        if (strncmp(*step, "wait:", 5) == 0)
            wait_for(*step + 5);
        else if (strcmp(*step, "work") == 0)
            work(CALLS);
        else if (strcmp(*step, "little") == 0)
            little(1);
        else if (strcmp(*step, "child") == 0)
            IN_CHILD(work(CALLS));
        else if (strcmp(*step, "large") == 0)
            KEEP(memset(malloc(LARGE), 1, LARGE));
        else if (strcmp(*step, "private") == 0)
            prctl(PR_SET_DUMPABLE, 0);
        else if (strcmp(*step, "idle") == 0)
            lose_shared_pages();
        else
            hand_over(step);
    }
    close(creat("done", 0666));
    return 0;
}

int main(int argc, char **argv)
{
    (void)argc;
    program = own_path();
    return run_steps(argv + 1);
}
