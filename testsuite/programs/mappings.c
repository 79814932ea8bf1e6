/* Takes memory from the kernel in every way, in known numbers of pages. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static void
#define CHECK(condition) ((condition) ? (void)0 : _exit(__LINE__))
#define PAGE 4096L

static inline __attribute__((always_inline)) char *map(void *at, size_t size)
{
    char *start =
        mmap(at, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
    CHECK(start != MAP_FAILED);
    return start;
}

static char *covered;

STEP cut_in_three(void)
{
    char *start = map(NULL, 10 * PAGE - 1);
    CHECK(munmap(start + 2 * PAGE, 3 * PAGE - 1) == 0 && munmap(start + 9 * PAGE, PAGE) == 0);
    CHECK(munmap(start + 1, PAGE) == -1);
}

STEP underlay(void)
{
    covered = map(NULL, 8 * PAGE);
}

STEP overlay(void)
{
    map(covered + PAGE, 2 * PAGE);
}

STEP before_remap(void)
{
    covered = map(NULL, 2 * PAGE);
}

STEP remap(void)
{
    CHECK(mremap(covered, 2 * PAGE, 50 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED);
}

STEP from_file(const char *path)
{
    CHECK(mmap(NULL, 3 * PAGE, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0) != MAP_FAILED);
}

STEP shared_segment(void)
{
    int id = shmget(IPC_PRIVATE, 5 * PAGE, 0600);
    void *kept = shmat(id, NULL, 0), *dropped = shmat(id, NULL, 0);
    CHECK(shmctl(id, IPC_RMID, NULL) == 0 && kept != MAP_FAILED && shmdt(dropped) == 0);
}

STEP failing(void)
{
    CHECK(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, -1, 0) == MAP_FAILED);
}

STEP move_break(void)
{
    char *start = sbrk(7 * PAGE);
    CHECK(brk(start + 9 * PAGE) == 0 && brk(start) == 0);
}

/* Prints nothing, so that the heap segment is malloc's answer to these calls alone. */
STEP grow_heap(void)
{
    void *volatile blocks[100];
    for (int i = 0; i < 100; i++)
        blocks[i] = malloc(100000);
    size_t largest = mallinfo2().arena;
    for (int i = 0; i < 100; i++)
        free(blocks[i]);
    size_t sizes[] = {largest, mallinfo2().arena};
    CHECK(write(STDOUT_FILENO, sizes, sizeof sizes) == sizeof sizes);
}

int main(int argc, char **argv)
{
    (void)argc;
    move_break();
    grow_heap();
    cut_in_three();
    underlay();
    overlay();
    before_remap();
    remap();
    from_file(argv[0]);
    shared_segment();
    failing();
    return 0;
}
