#include "libcollector/collect/launch/relay.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

void relay_suffer(int signal_number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal_number);
    signal(signal_number, SIG_DFL);
    raise(signal_number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
}

/* The shell waits for us, so it sees the job stop only if we do. */
static void stop_like_program(struct witness *witness, int signal_number)
{
    bool will_be_woken = witness_watch_program(witness, true);
    if (will_be_woken || signal_number != SIGSTOP)
        relay_suffer(signal_number);
    witness_watch_program(witness, false);
}

static bool is_meant_for_program(const siginfo_t *signal, pid_t program, struct witness *witness)
{
    bool was_sent = signal->si_code <= 0;
    if (signal->si_signo == SIGCHLD && !was_sent)
        return false;
    enum testimony testimony = witness_ask(witness, signal->si_signo);
    pid_t sender = was_sent ? signal->si_pid : -1;
    /* Our own writes raise SIGPIPE and SIGXFSZ, and our own work SIGXCPU. */
    if (sender == getpid() || sender == program || (was_sent && sender == witness->pid) ||
        (signal->si_signo == SIGXCPU && !was_sent))
        return false;
    /* Without us the program would lead the job's group, and could not have left it. */
    if (getpgid(program) != getpgrp())
        return true;
    return testimony == WITNESS_IS_GONE ? was_sent : testimony == WITNESS_DID_NOT;
}

static bool next_change(siginfo_t *child)
{
    child->si_pid = 0;
    return waitid(P_ALL, 0, child, WNOHANG | WEXITED | WSTOPPED) == 0 && child->si_pid;
}

int relay_until_end(pid_t program, struct witness *witness)
{
    sigset_t all;
    sigfillset(&all);
    for (;;) {
        /* As a container's first process we inherit its orphans, which nobody else can reap. A
         * thread that is held for a snapshot shows up here too, as trapped. */
        for (siginfo_t child; next_change(&child);) {
            bool has_ended = child.si_code != CLD_STOPPED && child.si_code != CLD_TRAPPED;
            if (child.si_pid == program && has_ended)
                return child.si_code == CLD_EXITED ? W_EXITCODE(child.si_status, 0)
                                                   : W_EXITCODE(0, child.si_status);
            if (child.si_pid == program && child.si_code == CLD_STOPPED)
                stop_like_program(witness, child.si_status);
            else if (child.si_pid == witness->pid && has_ended)
                witness->pid = -1;
        }
        siginfo_t signal;
        if (sigwaitinfo(&all, &signal) < 0 || !is_meant_for_program(&signal, program, witness))
            continue;
        if (signal.si_code == SI_QUEUE)
            sigqueue(program, signal.si_signo, signal.si_value);
        else
            kill(program, signal.si_signo);
    }
}
