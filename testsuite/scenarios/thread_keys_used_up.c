// what: before any allocation, the program takes every thread key that is left; then threads
// allocate
// exit: 0
// expect: mark_keyless allocs=2000 bytes=60000 leaked_blocks=20 leaked_bytes=600

#include <pthread.h>

#include "scenario.h"

MARK(mark_keyless, 30)

static pthread_key_t last_key;

static void *worker(void *argument)
{
    CHECK(!pthread_setspecific(last_key, &last_key));
    mark_keyless(100);
    return argument;
}

int main(void)
{
    for (pthread_key_t key; !pthread_key_create(&key, NULL);)
        last_key = key;
    for (int i = 0; i < 20; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, worker, NULL) && !pthread_join(thread, NULL));
    }
    puts("ok");
    return 0;
}
