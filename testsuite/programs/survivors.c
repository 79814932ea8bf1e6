/* Allocates 100 MB in small blocks and frees 99 of every 100, beside a mapping and a block that
 * are of known sizes. With an argument, a thread does it and frees them all. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define APART __attribute__((noinline))

enum { BLOCKS = 100000, BLOCK_SIZE = 1000, MAPPED = 24 << 20, DENSE = 8 << 20 };

static void *blocks[BLOCKS], *volatile kept;

APART static void map_table(void)
{
    kept = mmap(NULL, MAPPED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(kept, 1, MAPPED);
}

APART static void load_index(void)
{
    kept = malloc(DENSE);
    memset(kept, 1, DENSE);
}

APART static void *read_records(void *frees_all)
{
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = memset(malloc(BLOCK_SIZE), 1, BLOCK_SIZE);
    for (int i = 0; i < BLOCKS; i++)
        if (frees_all || i % 100 != 99)
            free(blocks[i]);
    return NULL;
}

int main(int argc, char **argv)
{
    map_table();
    load_index();
    pthread_t thread;
    if (argc > 1)
        return pthread_create(&thread, NULL, read_records, argv) || pthread_join(thread, NULL);
    read_records(NULL);
    return 0;
}
