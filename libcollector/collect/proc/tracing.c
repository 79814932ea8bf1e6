#include "libcollector/collect/proc/tracing.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

/* Asking does not use the stop up, as waiting for it would: a signal survives our death. */
bool tracing_has_stopped(pid_t thread, arch_thread_state *state, int *signal)
{
    siginfo_t cause;
    if (ptrace(PTRACE_GETSIGINFO, thread, 0, &cause) != 0 ||
        ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &(struct iovec){state, sizeof *state}) != 0)
        return false;
    *signal = cause.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : cause.si_signo;
    /* epoll_wait and a few others fail after a stop. */
    if (arch_state_replace_error(state, EINTR, ARCH_RESTART_UNLESS_HANDLED))
        tracing_set_state(thread, state);
    return true;
}

bool tracing_set_state(pid_t thread, const arch_thread_state *state)
{
    return ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS,
                  &(struct iovec){(void *)state, sizeof *state}) == 0;
}

void tracing_resume(pid_t thread, int request, int signal)
{
    ptrace(request, thread, 0, (void *)(intptr_t)signal);
}
