/* Linked into another program with -Wl,--wrap=main. Its main then runs in a thread that comes after
 * so many busy ones that it gets no window of its own (see libcollector/core/chunks.c). Only that
 * thread takes signals. With -DRESTLESS the others go on allocating now and then; with -DQUIET
 * each allocates only once. */
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>

#include "testsuite/scenarios/scenario.h"

#ifdef QUIET
enum { CALLS = 1 };
#else
enum { CALLS = 2500 };
#endif
enum { CROWD = 140, SMALL_STACK = 20 * 1024, MAIN_STACK = 512 * 1024 };

int __real_main(int argc, char **argv);

static sem_t has_worked;
static sigset_t first_mask;
static int argument_count;

MARK(work_in_crowd, 8)

static void *stand_by(void *unused)
{
    (void)unused;
    work_in_crowd(CALLS);
    CHECK(!sem_post(&has_worked));
    for (;;) {
#ifdef RESTLESS
        usleep(20000);
        work_in_crowd(20);
#else
        pause();
#endif
    }
}

static void *run_main(void *arguments)
{
    CHECK(!pthread_sigmask(SIG_SETMASK, &first_mask, NULL));
    exit(__real_main(argument_count, arguments));
}

static void start_thread(void *(*run)(void *), void *argument, size_t stack_size)
{
    pthread_t thread;
    pthread_attr_t attributes;
    CHECK(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, stack_size) &&
          !pthread_create(&thread, &attributes, run, argument));
}

int __wrap_main(int argc, char **argv)
{
    sigset_t all;
    CHECK(!sigfillset(&all) && !pthread_sigmask(SIG_SETMASK, &all, &first_mask));
    CHECK(mallopt(M_ARENA_MAX, 1) && !sem_init(&has_worked, 0, 0));
    for (int i = 0; i < CROWD; i++) {
        start_thread(stand_by, NULL, SMALL_STACK);
        CHECK(!sem_wait(&has_worked));
    }
    argument_count = argc;
    start_thread(run_main, argv, MAIN_STACK);
    for (;;)
        pause();
}
