#pragma once

#include "libcollector/collect/units.h"

#include <pthread.h>
#include <stdbool.h>

static inline bool thread_start(pthread_t *thread, void *(*work)(void *context), void *context)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    /* The default follows the stack limit, which may be far more than the address space allows. */
    pthread_attr_setstacksize(&attributes, 512 * KIBIBYTE);
    bool has_started = pthread_create(thread, &attributes, work, context) == 0;
    pthread_attr_destroy(&attributes);
    return has_started;
}
