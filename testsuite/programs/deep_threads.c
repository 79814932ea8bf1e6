/* Four threads fill 3 MiB of stack each, beside a table of 5 MiB that is no stack.
 * With "guard-pages" the stacks are made as glibc 2.42 makes them, whichever glibc this is. */
#include "testsuite/programs/waiting.h"

#include <assert.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

enum { THREADS = 4, GUARD = 4096, STACK = 8 << 20, FILLED = 3 << 20, TABLE = 5 << 20 };

static pthread_barrier_t all_filled;

static void *fill_stack(void *unused)
{
    volatile char filled[FILLED];
    for (size_t i = 0; i < sizeof filled; i += 1024)
        filled[i] = 1;
    pthread_barrier_wait(&all_filled);
    pause();
    return unused;
}

/* By system call, because no hook sees the mappings that libc makes for itself. */
static char *map_guarded_stack(void)
{
    char *start = (char *)syscall(SYS_mmap, NULL, (long)GUARD + STACK, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1L, 0L);
    assert(start != MAP_FAILED);
    if (madvise(start, GUARD, MADV_GUARD_INSTALL) != 0)
        mprotect(start, GUARD, PROT_NONE); /* before Linux 6.13 */
    return start + GUARD;
}

/* Between unused ranges, since the kernel would merge it with a stack that it touched. */
static void fill_table(void)
{
    char *range = mmap(NULL, 3 * TABLE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert(range != MAP_FAILED);
    char *table = range + TABLE;
    mprotect(table, TABLE, PROT_READ | PROT_WRITE);
    madvise(table, TABLE, MADV_NOHUGEPAGE); /* gives it the flag that MAP_STACK gives */
    memset(table, 1, TABLE);
}

int main(int argc, char **argv)
{
    assert(argc == 2);
    fill_table();
    pthread_barrier_init(&all_filled, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, STACK);
        if (strcmp(argv[1], "guard-pages") == 0)
            pthread_attr_setstack(&attributes, map_guarded_stack(), STACK);
        int error = pthread_create(&thread, &attributes, fill_stack, NULL);
        assert(!error);
    }
    pthread_barrier_wait(&all_filled);
    wait_for_reading();
    return 0;
}
