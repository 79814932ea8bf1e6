/* Makes a known amount resident in each part of its memory, prints the address of its anonymous
 * mapping, and waits for the end of its input. Usage: resident_parts SCRATCH_FILE */
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

static char *touch(char *memory, size_t size)
{
    for (volatile char *page = memory; page < memory + size; page += 4096)
        *page = 1;
    return memory;
}

static char *touched_mapping(size_t size, int flags, int file)
{
    return touch(mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, 0), size);
}

static void *use_stack_and_wait(void *mapping)
{
    char frame[3 * MIB];
    touch(frame, sizeof frame);
    dprintf(STDOUT_FILENO, "%p\n", mapping);
    while (read(STDIN_FILENO, frame, sizeof frame) > 0)
        continue;
    return NULL;
}

int main(int argc, char **argv)
{
    int file = argc == 2 ? open(argv[1], O_RDWR | O_CREAT, 0666) : -1;
    if (file < 0 || ftruncate(file, 16 * MIB) != 0)
        return 2;
    mallopt(M_MMAP_MAX, 0);
    static char *volatile block;
    block = touch(malloc(8 * MIB), 8 * MIB);
    touched_mapping(16 * MIB, MAP_SHARED, file);
    char *anonymous = touched_mapping(24 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    touched_mapping(5 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1);
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 4 * MIB);
    pthread_create(&thread, &attributes, use_stack_and_wait, anonymous);
    pthread_join(thread, NULL);
    return !block;
}
