// what: thread-specific data is freed and made again in all four rounds of destructors; some
// threads first allocate there
// racy: yes
// exit: 0
// expect: mark_value allocs=300 bytes=21600 leaked_blocks=0 leaked_bytes=0
// expect: mark_in_destructor allocs=800 bytes=14400 leaked_blocks=400 leaked_bytes=7200
// stack: mark_in_destructor destroy

#include <pthread.h>

#include "scenario.h"

static pthread_key_t key;
static __thread int round_number;
static char placeholder;

MARK(mark_in_destructor, 18)

NOINLINE void *mark_value(void)
{
    void *block = malloc(72);
    KEEP(block);
    return block;
}

NOINLINE void destroy(void *value)
{
    if (value != &placeholder)
        free(value);
    mark_in_destructor(2);
    if (++round_number < PTHREAD_DESTRUCTOR_ITERATIONS)
        pthread_setspecific(key, mark_value());
    BARRIER();
}

static void *worker(void *allocate_early)
{
    if (allocate_early) {
        void *block = malloc(1);
        KEEP(block);
        free(block);
    }
    pthread_setspecific(key, &placeholder);
    return NULL;
}

int main(void)
{
    CHECK(!pthread_key_create(&key, destroy));
    for (int round = 0; round < 25; round++) {
        pthread_t threads[4];
        for (int i = 0; i < 4; i++)
            CHECK(!pthread_create(&threads[i], NULL, worker, i % 2 ? &key : NULL));
        for (int i = 0; i < 4; i++)
            CHECK(!pthread_join(threads[i], NULL));
    }
    puts("ok");
    return 0;
}
