/* Holds 96 MiB in the ways that its arguments name, one after another, with a reading after each.
 */
#include "testsuite/programs/waiting.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define NOINLINE __attribute__((noinline))

enum { SIZE = 96 << 20, SMALL = 1000, WRITABLE = PROT_READ | PROT_WRITE };

static void *volatile kept, *volatile mapping, *volatile blocks[SIZE / SMALL];
static char table[SIZE];

static void *touch(void *memory, size_t size)
{
    for (size_t i = 0; i < size; i += 512)
        ((volatile char *)memory)[i] = 1;
    return memory;
}

static NOINLINE void map_table(size_t size, int sharing)
{
    mapping = touch(mmap(NULL, size, WRITABLE, sharing | MAP_ANONYMOUS, -1, 0), size);
}

static void *leave_holes(void *unused)
{
    for (size_t i = 0; i < SIZE / SMALL; i++)
        blocks[i] = touch(malloc(SMALL), SMALL);
    for (size_t i = 0; i < SIZE / SMALL; i++)
        if (i % 100)
            free(blocks[i]);
    return unused;
}

/* It stays, so that the next thread gets another arena. */
static void *free_all_and_stay(void *done)
{
    for (size_t i = 0; i < SIZE / SMALL; i++)
        blocks[i] = touch(malloc(SMALL), SMALL);
    for (size_t i = 0; i < SIZE / SMALL; i++)
        free(blocks[i]);
    sem_post(done);
    pause();
    return NULL;
}

static void in_lasting_thread(void)
{
    static sem_t done;
    pthread_t thread;
    sem_init(&done, 0, 0);
    pthread_create(&thread, NULL, free_all_and_stay, &done);
    sem_wait(&done);
}

static void *use_stack(void *unused)
{
    touch(__builtin_alloca(SIZE), SIZE);
    wait_for_reading();
    return unused;
}

static void in_thread(void *(*work)(void *))
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SIZE + (1 << 20));
    pthread_create(&thread, &attributes, work, NULL);
    pthread_join(thread, NULL);
}

static void take_step(const char *step)
{
    if (!strcmp(step, "map"))
        map_table(SIZE, MAP_PRIVATE);
    else if (!strcmp(step, "little"))
        map_table(SIZE / 6, MAP_PRIVATE);
    else if (!strcmp(step, "shared"))
        map_table(SIZE, MAP_SHARED);
    else if (!strcmp(step, "unmap"))
        munmap(mapping, SIZE);
    else if (!strcmp(step, "reserve"))
        mapping = mmap(NULL, SIZE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    else if (!strcmp(step, "raw"))
        touch((void *)syscall(SYS_mmap, NULL, SIZE, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
              SIZE);
    else if (!strcmp(step, "static"))
        touch(table, SIZE);
    else if (!strcmp(step, "sbrk"))
        touch(sbrk(SIZE), SIZE);
    else if (!strcmp(step, "block"))
        kept = touch(malloc(SIZE), SIZE);
    else if (!strcmp(step, "free"))
        free(kept);
    else if (!strcmp(step, "holes"))
        leave_holes(NULL);
    else if (!strcmp(step, "thread-holes"))
        in_thread(leave_holes);
    else if (!strcmp(step, "arena"))
        in_lasting_thread();
    else if (!strcmp(step, "stack"))
        in_thread(use_stack);
    else if (!strcmp(step, "fork") && fork())
        exit(wait(NULL) < 0);
}

int main(int count, char **steps)
{
    kept = malloc(100);
    for (int i = 1; i < count; i++) {
        take_step(steps[i]);
        wait_for_reading();
    }
    return 0;
}
