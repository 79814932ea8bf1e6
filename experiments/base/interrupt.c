#include "experiments/base/interrupt.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <sys/signalfd.h>

/* Never read, so that it stays ready. */
static int interrupts = -1;

void interrupt_catch(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);
    interrupts = signalfd(interrupts, &signals, SFD_CLOEXEC);
    if (interrupts >= 0)
        sigprocmask(SIG_BLOCK, &signals, NULL);
}

bool interrupt_wait(int descriptor, short events, int milliseconds)
{
    struct pollfd watched[] = {{interrupts, POLLIN, 0}, {descriptor, events, 0}};
    while (poll(watched, 2, milliseconds) < 0 && errno == EINTR)
        continue;
    return !watched[0].revents;
}
