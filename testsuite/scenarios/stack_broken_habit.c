// what: a regular pattern of stacks with a few others of that depth, also in a child and threads
// build: -pthread
// exit: 0
// expect: by_first allocs=180000 bytes=1440000
// expect: by_second allocs=180000 bytes=2880000
// expect: by_stranger allocs=600 bytes=14400
// expect: in_thread allocs=240400 bytes=2889600
// expect: in_process allocs=120200 bytes=1444800
// stack: by_stranger wrapper habit

/* The three callers have frames of one size, and all allocate through the same few frames. So a
 * profiler that guesses a stack from its depth and its innermost frames will be wrong. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

enum { ROUNDS = 30000, ROUNDS_PER_STRANGER = 300, THREADS = 4 };

NOINLINE void allocate(size_t size, int depth)
{
    if (depth > 0) {
        allocate(size, depth - 1);
    } else {
        void *block = malloc(size);
        KEEP(block);
        free(block);
    }
    BARRIER();
}

#define CALLER(name, size)   \
    NOINLINE void name(void) \
    {                        \
        allocate(size, 5);   \
        BARRIER();           \
    }
CALLER(by_first, 8)
CALLER(by_second, 16)
CALLER(by_stranger, 24)

NOINLINE void wrapper(void (*volatile caller)(void))
{
    caller();
    BARRIER();
}

NOINLINE void habit(void)
{
    for (volatile int i = 0; i < ROUNDS; i++) {
        void (*const callers[])(void) = {by_first, by_stranger, by_second};
        for (volatile int j = 0; j < 3; j++)
            if (j != 1 || i % ROUNDS_PER_STRANGER == 0)
                wrapper(callers[j]);
    }
}

NOINLINE void *in_thread(void *result)
{
    habit();
    BARRIER();
    return result;
}

NOINLINE void in_process(void)
{
    habit();
    BARRIER();
}

int main(void)
{
    /* The child has the very stacks of its parent. */
    volatile pid_t child = -1;
    while (child <= 0) {
        in_process();
        if (child == 0)
            _exit(0);
        child = fork();
        CHECK(child >= 0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    /* Each takes over what the last has remembered, on a stack of another size. */
    for (size_t i = 0; i < THREADS; i++) {
        pthread_attr_t attributes;
        pthread_t thread;
        CHECK(!pthread_attr_init(&attributes) &&
              !pthread_attr_setstacksize(&attributes, (i + 1) << 25) &&
              !pthread_create(&thread, &attributes, in_thread, NULL) &&
              !pthread_join(thread, NULL));
    }
    return 0;
}
