/* Watches munmap as Open MPI and UCX do: it overwrites the function that dlsym finds. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE 4096UL

static void *volatile note;
static volatile int watching, calls;

static __attribute__((noinline)) int watch(void *start, size_t size)
{
    calls++;
    if (watching) {
        free(note);
        note = malloc(24);
    }
    return (int)syscall(SYS_munmap, start, size);
}

static int overwrite(unsigned char *function, uintptr_t target)
{
    /* movabs $target, %r11; jmp *%r11 */
    unsigned char jump[] = {0x49, 0xbb, [10] = 0x41, 0xff, 0xe3};
    memcpy(jump + 2, &target, sizeof target);
    if (mprotect(function - (uintptr_t)function % PAGE, 2 * PAGE,
                 PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return -1;
    memcpy(function, jump, sizeof jump);
    return 0;
}

static __attribute__((noinline)) void map_twice(void)
{
    watching = 1;
    for (int i = 0; i < 2; i++)
        munmap(mmap(NULL, 3 * PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 3 * PAGE);
    watching = 0;
}

int main(void)
{
    if (overwrite(dlsym(RTLD_DEFAULT, "munmap"), (uintptr_t)watch) != 0)
        return 1;
    map_twice();
    /* Large enough for glibc to unmap it. */
    void *volatile block = malloc(64 << 20);
    free(block);
    printf("%d calls\n", calls);
    return 0;
}
