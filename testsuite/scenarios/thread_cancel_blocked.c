// what: threads are cancelled while blocked; their cleanup handlers allocate and free
// racy: yes
// exit: 0
// expect: mark_held allocs=50 bytes=15000 leaked_blocks=0 leaked_bytes=0
// expect: mark_cleanup allocs=150 bytes=6600 leaked_blocks=50 leaked_bytes=2200
// stack: mark_held worker

#include <pthread.h>
#include <semaphore.h>

#include "scenario.h"

static sem_t ready;

MARK(mark_cleanup, 44)

NOINLINE void *mark_held(void)
{
    void *block = malloc(300);
    KEEP(block);
    return block;
}

static void clean_up(void *block)
{
    mark_cleanup(3);
    free(block);
}

NOINLINE void *worker(void *argument)
{
    pthread_cleanup_push(clean_up, mark_held());
    sem_post(&ready);
    pause();
    pthread_cleanup_pop(0);
    return argument;
}

int main(void)
{
    CHECK(!sem_init(&ready, 0, 0));
    for (int i = 0; i < 50; i++) {
        pthread_t thread;
        void *result;
        CHECK(!pthread_create(&thread, NULL, worker, NULL) && !sem_wait(&ready));
        CHECK(!pthread_cancel(thread) && !pthread_join(thread, &result) &&
              result == PTHREAD_CANCELED);
    }
    puts("ok");
    return 0;
}
