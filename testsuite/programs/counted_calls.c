/* Two threads and a forked child allocate without pause, and each keeps the number of its finished
 * calls in FILE, where it survives SIGKILL. Call N (from 0) asks for 1 + N % 251 bytes.
 * If the test keeps a limit in FILE, after the counts, each waits when it has made that many.
 * Usage: counted_calls FILE CALLS */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORDS_APART = 8, LIMIT = 3 * WORDS_APART, FILE_SIZE = 4096 };

static volatile uint64_t *finished;
static uint64_t calls;

static inline __attribute__((always_inline)) void *allocate(size_t worker)
{
    for (uint64_t call = 0; call < calls; call++) {
        while (finished[LIMIT] && call >= finished[LIMIT])
            usleep(1000);
        void *volatile block = malloc(1 + call % 251);
        finished[worker * WORDS_APART] = call + 1;
        free(block);
    }
    return NULL;
}

#define WORKER(number)                                                   \
    static __attribute__((noinline)) void *worker_##number(void *unused) \
    {                                                                    \
        (void)unused;                                                    \
        return allocate(number);                                         \
    }
WORKER(0)
WORKER(1)
WORKER(2)

int main(int argc, char **argv)
{
    int file = argc == 3 ? open(argv[1], O_RDWR | O_CREAT, 0666) : -1;
    if (file < 0 || ftruncate(file, FILE_SIZE) != 0)
        return 2;
    finished = mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    calls = strtoull(argv[2], NULL, 10);
    if (fork() == 0)
        return worker_2(NULL) != NULL;
    pthread_t thread;
    pthread_create(&thread, NULL, worker_1, NULL);
    worker_0(NULL);
    pthread_join(thread, NULL);
    wait(NULL);
    return 0;
}
