/* A thread that does rounds of work, and sleeps on a doorbell between them. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct worker {
    uint32_t *bell;
    uint64_t (*round)(void *context); /* returns the nanoseconds that it may then sleep */
    void *context;
    bool started, stopping;
    bool lacked_memory; /* a round was given up for that; later ones should do less */
    uint64_t pause;
    pthread_t thread;
};

/* Fill in the first three members. If no thread can be had, no round is done. */
void worker_start(struct worker *worker);
/* Waits for the round in progress. It may then be started again, also in a forked child. */
void worker_stop(struct worker *worker);
