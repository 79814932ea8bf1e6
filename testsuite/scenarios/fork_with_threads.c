// what: fork while other threads allocate; the children allocate, and free blocks they inherited
// build: -pthread
// racy: yes
// exit: 0
// expect: mark_parent allocs=10 bytes=5000 leaked_blocks=5 leaked_bytes=2500
// expect: mark_child allocs=1000 bytes=48000 leaked_blocks=20 leaked_bytes=960
// stack: mark_child child_main main

/* A child's free of its copy of a block does not free the parent's block. */

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static atomic_int stop, running;
static void *inherited[10];

NOINLINE void *mark_parent(void)
{
    void *p = malloc(500);
    KEEP(p);
    return p;
}
NOINLINE void mark_child(int leak)
{
    void *p = malloc(48);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}

static void *churn(void *arg)
{
    running++;
    for (unsigned i = 1; !stop; i++) {
        void *p = malloc(2000);
        KEEP(p);
        free(p);
        if (i % 200 == 0)
            usleep(100);
    }
    return arg;
}

NOINLINE void child_main(void)
{
    free(inherited[0]);
    free(inherited[9]);
    for (int i = 0; i < 100; i++)
        mark_child(i % 50 == 0);
    BARRIER();
}

int main(void)
{
    pthread_t t[2];
    for (int i = 0; i < 10; i++)
        inherited[i] = mark_parent();
    for (int i = 0; i < 2; i++)
        CHECK(!pthread_create(&t[i], NULL, churn, NULL));
    while (running < 2)
        usleep(100);
    for (int i = 0; i < 10; i++) {
        int status;
        pid_t pid = fork();
        CHECK(pid >= 0);
        if (!pid) {
            child_main();
            exit(0);
        }
        CHECK(waitpid(pid, &status, 0) == pid && status == 0);
    }
    stop = 1;
    for (int i = 0; i < 2; i++)
        CHECK(!pthread_join(t[i], NULL));
    for (int i = 0; i < 5; i++)
        free(inherited[i]);
    puts("ok");
    return 0;
}
