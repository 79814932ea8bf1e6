/* Stopping a thread so that it notices as little as can be. The tracer may die at any time. */
#pragma once

#include "libcollector/arch/arch.h"

#include ARCH_HEADER(threads.h)

#include <sys/types.h>

/* Whether a seized thread has stopped. If so, it gives the signal that is on its way, or 0, and has
 * a call that the stop made fail be made again. */
bool tracing_has_stopped(pid_t thread, arch_thread_state *state, int *signal);
bool tracing_set_state(pid_t thread, const arch_thread_state *state);
/* `request` is PTRACE_CONT or PTRACE_DETACH. */
void tracing_resume(pid_t thread, int request, int signal);
