/* Does what each byte of its input says, and echoes the byte when it is done. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 3, ROUNDS = 60000, SLOTS = 1024 };

#define OWN_FRAME __attribute__((noinline))

static void *volatile kept;
static void *slots[SLOTS];

OWN_FRAME static void leak_requests(void)
{
    for (int i = 0; i < 100; i++)
        kept = malloc(1000);
}

OWN_FRAME static void leak_three_sizes(void)
{
    static volatile size_t sizes[] = {20, 30, 10, 0};
    for (size_t i = 0; sizes[i]; i++)
        kept = malloc(sizes[i]);
}

OWN_FRAME static void use_briefly(void)
{
    for (int i = 0; i < 500; i++)
        free(kept = malloc(64));
}

/* Threads resize and free each other's blocks, so only the true order of events adds up. */
OWN_FRAME static void *exchange_blocks(void *seed)
{
    unsigned state = (unsigned)(uintptr_t)seed;
    for (int i = 0; i < ROUNDS; i++) {
        void **slot = &slots[rand_r(&state) % SLOTS];
        void *block = __atomic_exchange_n(slot, NULL, __ATOMIC_ACQ_REL);
        if (i % 2) {
            free(block);
            block = malloc(1 + rand_r(&state) % 200);
        } else {
            block = realloc(block, 1 + rand_r(&state) % 2000);
        }
        free(__atomic_exchange_n(slot, block, __ATOMIC_ACQ_REL));
    }
    return NULL;
}

static void run_threads(void)
{
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, exchange_blocks, (void *)i);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void leak_in_a_child(void)
{
    if (fork() == 0) {
        leak_requests();
        _exit(0);
    }
    wait(NULL);
}

int main(void)
{
    for (char order; read(STDIN_FILENO, &order, 1) == 1;) {
        if (order == 'l')
            leak_requests();
        else if (order == 's')
            leak_three_sizes();
        else if (order == 'b')
            use_briefly();
        else if (order == 't')
            run_threads();
        else if (order == 'c')
            leak_in_a_child();
        if (write(STDOUT_FILENO, &order, 1) != 1)
            return 1;
    }
    return 0;
}
