/* A little of everything, for seeds: a thread, a child, a mapping, and inlined calls. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile kept;

static inline void *grow(size_t size)
{
    kept = malloc(size);
    void *grown = realloc(kept, size * 40);
    if (!grown)
        abort();
    return grown;
}

static void *work(void *rounds)
{
    for (size_t i = 1; i <= (size_t)rounds; i++) {
        kept = grow(i % 13 + 8);
        if (i % 3)
            free(kept);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    void *rounds = (void *)(argc > 1 ? strtoul(argv[1], NULL, 10) : 3);
    pthread_t thread;
    pthread_create(&thread, NULL, work, rounds);
    pthread_join(thread, NULL);
    munmap(mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    pid_t child = fork();
    work(rounds);
    if (child > 0)
        waitpid(child, NULL, 0);
    return 0;
}
