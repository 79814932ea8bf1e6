#include "experiments/base/thread.h"

#include <signal.h>

bool thread_start(pthread_t *thread, size_t stack_size, void *(*work)(void *context), void *context)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    bool has_started = pthread_attr_setstacksize(&attributes, stack_size) == 0 &&
                       pthread_create(thread, &attributes, work, context) == 0;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}
