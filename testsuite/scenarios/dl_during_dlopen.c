// what: a plugin's constructor, inside dlopen, waits for another thread that allocates from a new
// call site
// build: -pthread -ldl -rdynamic
// lib: yes
// racy: yes
// exit: 0
// expect: mark_during_dlopen allocs=500 bytes=30000 leaked_blocks=5 leaked_bytes=300
// expect: mark_plugin_ctor allocs=5 bytes=450 leaked_blocks=5 leaked_bytes=450
// stack: mark_during_dlopen worker
// stack: mark_plugin_ctor plugin_start main

/* A profiler that takes the loader's lock in malloc (dladdr, dlsym, dlopen) deadlocks here;
   the program gives up after 5 seconds. */

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

#ifdef LIB
void wait_for_worker(void);
NOINLINE void mark_plugin_ctor(void)
{
    void *p = malloc(90);
    KEEP(p);
}
__attribute__((constructor)) NOINLINE void plugin_start(void)
{
    wait_for_worker();
    mark_plugin_ctor();
    BARRIER();
}
#else
static sem_t go, done;

NOINLINE void mark_during_dlopen(int leak)
{
    void *p = malloc(60);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}

NOINLINE void *worker(void *arg)
{
    for (int round = 0; round < 5; round++) {
        CHECK(!sem_wait(&go));
        for (int i = 0; i < 100; i++)
            mark_during_dlopen(i == 0);
        sem_post(&done);
    }
    return arg;
}

void wait_for_worker(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 5;
    sem_post(&go);
    CHECK(!sem_timedwait(&done, &deadline));
}

int main(void)
{
    static char path[4200];
    pthread_t t;
    CHECK(readlink("/proc/self/exe", path, 4096) > 0);
    strcpy(strrchr(path, '/'), "/libdl_during_dlopen.so");
    CHECK(!sem_init(&go, 0, 0) && !sem_init(&done, 0, 0) &&
          !pthread_create(&t, NULL, worker, NULL));
    for (int round = 0; round < 5; round++) {
        void *handle = dlopen(path, RTLD_NOW);
        CHECK(handle && !dlclose(handle));
    }
    CHECK(!pthread_join(t, NULL));
    puts("ok");
    return 0;
}
#endif
