#pragma once

#include <pthread.h>
#include <stdbool.h>

/* The default follows the stack limit, which may be far more than the address space allows. */
enum { THREAD_USUAL_STACK = 512 << 10 };

/* Signals stay with the threads that expect them: the new one has all blocked, and SIGBUS as the
 * caller has it. */
bool thread_start(pthread_t *thread, size_t stack_size, void *(*work)(void *context),
                  void *context);
