/* Allocation-bound load: THREADS threads each make COUNT allocations from 1,024 distinct stacks of
 * depth 24 or more, in pseudo-random order, and keep 4,096 of them alive.  Usage: churn COUNT
 * THREADS */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "testsuite/scenarios/scenario.h"

#define STEP NOINLINE static
enum { LIVE = 4096, BASE_DEPTH = 12, BRANCH_DEPTH = 10, BURST = 4 };

struct worker {
    pthread_t thread;
    long left;
    uint64_t random, bytes;
    void *live[LIVE];
};

static uint64_t next_random(struct worker *w)
{
    w->random ^= w->random << 13;
    w->random ^= w->random >> 7;
    w->random ^= w->random << 17;
    return w->random;
}

STEP void replace_blocks(struct worker *w)
{
    for (int i = 0; i < BURST && w->left > 0; i++, w->left--) {
        uint64_t r = next_random(w);
        size_t size = 24 + 32 * ((r >> 32) % 8);
        free(w->live[r % LIVE]);
        w->live[r % LIVE] = malloc(size);
        w->bytes += size;
    }
}

STEP void go_right(struct worker *w, unsigned path, int depth);

STEP void go_left(struct worker *w, unsigned path, int depth)
{
    if (depth == 0)
        replace_blocks(w);
    else
        (path & 1 ? go_right : go_left)(w, path >> 1, depth - 1);
    BARRIER();
}

STEP void go_right(struct worker *w, unsigned path, int depth)
{
    volatile char wider_frame[40] = {0};
    if (depth == 0)
        replace_blocks(w);
    else
        (path & 1 ? go_right : go_left)(w, path >> 1, depth - 1);
    (void)wider_frame[0];
}

STEP void descend(struct worker *w, int depth)
{
    if (depth > 0)
        descend(w, depth - 1);
    else
        while (w->left > 0)
            go_left(w, (unsigned)next_random(w), BRANCH_DEPTH);
    BARRIER();
}

static void *work(void *arg)
{
    struct worker *w = arg;
    descend(w, BASE_DEPTH);
    for (int i = 0; i < LIVE; i++)
        free(w->live[i]);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc > 1 ? atol(argv[1]) : 1000000;
    int threads = argc > 2 ? atoi(argv[2]) : 1;
    struct worker *workers = calloc((size_t)threads, sizeof *workers);
    uint64_t bytes = 0;

    for (int i = 0; i < threads; i++) {
        workers[i].left = count;
        workers[i].random = 0x9e3779b97f4a7c15u + (uint64_t)i;
        pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    }
    for (int i = 0; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        bytes += workers[i].bytes;
    }
    printf("replace_blocks allocs=%ld bytes=%llu\n", count * threads, (unsigned long long)bytes);
    free(workers);
    return 0;
}
