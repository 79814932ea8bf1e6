#include "libcollector/collect/watch/fault_guard.h"

#include <setjmp.h>
#include <signal.h>
#include <stddef.h>

static _Thread_local sigjmp_buf way_out;

static void on_bus_error(int number, siginfo_t *details, void *context)
{
    (void)number;
    (void)context;
    bool was_sent = details->si_code <= 0;
    if (!was_sent)
        siglongjmp(way_out, 1);
}

/* Outside this function the signal is blocked, like all others, so the handler never runs there. */
bool fault_guard_run(void (*work)(void *context), void *context)
{
    if (sigsetjmp(way_out, true))
        return false;
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGBUS, &action, NULL);
    sigset_t bus_error;
    sigemptyset(&bus_error);
    sigaddset(&bus_error, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &bus_error, NULL);
    work(context);
    pthread_sigmask(SIG_BLOCK, &bus_error, NULL);
    return true;
}
