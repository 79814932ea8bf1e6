// what: a linked library replaces malloc with one that locks, maps memory, and builds calloc and
// realloc on malloc
// lib: yes
// variant: linked -fno-builtin
// build: -L. -lalloc_library_wrapper -Wl,-rpath,$ORIGIN
// exit: 0
// expect: mark_layered allocs=200 bytes=34000 leaked_blocks=1 leaked_bytes=300
// stack: mark_layered main

#include <pthread.h>
#include <sys/mman.h>

#include "scenario.h"

int live_mappings(void);

#ifdef LIB
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int mappings;

int live_mappings(void)
{
    return mappings;
}

void *malloc(size_t size)
{
    pthread_mutex_lock(&lock);
    size_t *header =
        mmap(NULL, size + 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(header != MAP_FAILED);
    mappings++;
    pthread_mutex_unlock(&lock);
    header[0] = size;
    return header + 2;
}

void free(void *block)
{
    if (!block)
        return;
    size_t *header = (size_t *)block - 2;
    pthread_mutex_lock(&lock);
    CHECK(!munmap(header, header[0] + 16));
    mappings--;
    pthread_mutex_unlock(&lock);
}

void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

void *realloc(void *old, size_t size)
{
    void *block = malloc(size);
    if (old) {
        size_t had = ((size_t *)old)[-2];
        memcpy(block, old, had < size ? had : size);
    }
    free(old);
    return block;
}
#else
NOINLINE void mark_layered(int leak)
{
    void *block = realloc(calloc(4, 10), 300);
    KEEP(block);
    if (!leak)
        free(block);
}

int main(void)
{
    int before = live_mappings();
    for (int i = 0; i < 100; i++)
        mark_layered(i == 0);
    CHECK(live_mappings() == before + 1);
    puts("ok");
    return 0;
}
#endif
