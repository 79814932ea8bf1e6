/* Threads that share one arena and move blocks all the time, so that one takes the address that
 * another's realloc has just left. */
#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 4, REALLOCS = 10000 };

static void *move_blocks(void *unused)
{
    void *volatile block = malloc(2000);
    for (int i = 0; i < REALLOCS; i++) {
        void *volatile obstacle = malloc(2000);
        block = realloc(block, 2000 + i % 7 * 3000);
        free(obstacle);
    }
    free(block);
    return unused;
}

int main(void)
{
    mallopt(M_ARENA_MAX, 1);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, move_blocks, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
