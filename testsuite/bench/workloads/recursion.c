/* A recursion that allocates once a level. Usage: recursion down|up|leaps DEPTH
 * down and up allocate on the way there and back; leaps at every 300th level of the way back. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "testsuite/scenarios/scenario.h"

static long down_every, up_every;

static void allocate_at(long level, long every)
{
    if (every && level % every == 0) {
        void *block = malloc(32);
        KEEP(block);
        free(block);
    }
}

NOINLINE static void descend(long levels)
{
    allocate_at(levels, down_every);
    if (levels > 1)
        descend(levels - 1);
    allocate_at(levels, up_every);
    BARRIER();
}

static void *start(void *levels)
{
    descend((long)levels);
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    long depth = atol(argv[2]);
    down_every = strcmp(argv[1], "down") == 0;
    up_every = strcmp(argv[1], "leaps") == 0 ? 300 : !down_every;
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(!pthread_attr_init(&attributes) &&
          !pthread_attr_setstacksize(&attributes, (1 << 20) + (size_t)depth * 128) &&
          !pthread_create(&thread, &attributes, start, (void *)depth));
    return pthread_join(thread, NULL);
}
