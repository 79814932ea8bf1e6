/* Loads that grow in one dimension.  Usage: growth live|stacks|threads|depth SIZE
 * or: growth forks BLOCKS CHILDREN, which wait for each other; or heirs, which outlive the parent.
 */
#include <pthread.h>
#include <sys/wait.h>

#include "testsuite/scenarios/scenario.h"

enum { CALLS_PER_THREAD = 5000, DESCENTS = 200000, PATH_BITS = 20 };

MARK(make_blocks, 32)

/* `count` blocks are live at once. */
static void live(long count)
{
    void **newest = NULL;
    for (long i = 0; i < count; i++) {
        void **block = malloc(24);
        *block = newest;
        newest = block;
    }
    for (void **older; newest; newest = older) {
        older = *newest;
        free(newest);
    }
}

void go_left(unsigned long path, long depth), go_right(unsigned long path, long depth);

/* The bits of `path` choose the outermost frames. */
static inline void step(unsigned long path, long depth)
{
    if (depth == 0)
        make_blocks(2);
    else
        (path & 1 ? go_right : go_left)(path >> 1, depth - 1);
}

NOINLINE void go_left(unsigned long path, long depth)
{
    step(path, depth);
    KEEP(1);
}

NOINLINE void go_right(unsigned long path, long depth)
{
    step(path, depth);
    KEEP(2);
}

static pthread_barrier_t everyone;

static void *worker(void *argument)
{
    pthread_barrier_wait(&everyone);
    make_blocks(CALLS_PER_THREAD);
    return argument;
}

static void threads(long count)
{
    pthread_t *started = calloc(count, sizeof *started);
    CHECK(!pthread_barrier_init(&everyone, NULL, count));
    for (long i = 0; i < count; i++)
        CHECK(!pthread_create(&started[i], NULL, worker, NULL));
    for (long i = 0; i < count; i++)
        CHECK(!pthread_join(started[i], NULL));
    free(started);
}

/* Each child frees an inherited block, and leaks one of its own. Heirs end one after another, once
 * the parent has. */
static void forks(long blocks, long children, int are_heirs)
{
    void *volatile last = NULL;
    for (long i = 0; i < blocks; i++)
        last = malloc(8);
    int before[2], own[2];
    CHECK(!pipe(before));
    for (long i = 0; i < children; i++) {
        CHECK(!pipe(own));
        if (fork() == 0) {
            close(before[1]);
            CHECK(!are_heirs || read(before[0], &(char){0}, 1) == 0);
            free(last);
            last = malloc(100);
            _exit(0);
        }
        CHECK(are_heirs || wait(NULL) > 0);
        last = malloc(8);
        close(own[1]);
        close(before[0]);
        before[0] = own[0];
    }
}

int main(int argc, char **argv)
{
    CHECK(argc >= 3);
    long size = atol(argv[2]);
    if (argc == 4) {
        forks(size, atol(argv[3]), !strcmp(argv[1], "heirs"));
    } else if (!strcmp(argv[1], "live")) {
        live(size);
    } else if (!strcmp(argv[1], "threads")) {
        threads(size);
    } else if (!strcmp(argv[1], "stacks")) {
        for (long path = 0; path < size; path++)
            step(path, PATH_BITS);
    } else {
        CHECK(!strcmp(argv[1], "depth"));
        for (long i = 0; i < DESCENTS; i++)
            step(i % 2, size);
    }
    return 0;
}
