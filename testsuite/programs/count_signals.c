/* Says "ready", and for each SIGINT, SIGUSR1 or SIGRTMIN its number and value. SIGRTMAX ends it.
 * With an argument it first leaves its process group. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    (void)argv;
    if (argc > 1)
        setpgid(0, 0);
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGINT);
    sigaddset(&wanted, SIGUSR1);
    sigaddset(&wanted, SIGRTMIN);
    sigaddset(&wanted, SIGRTMAX);
    sigprocmask(SIG_BLOCK, &wanted, NULL);
    setlinebuf(stdout);
    printf("ready %d\n", getpid());
    for (siginfo_t signal;;) {
        if (sigwaitinfo(&wanted, &signal) < 0)
            continue;
        if (signal.si_signo == SIGRTMAX)
            return 0;
        printf("%d %d\n", signal.si_signo,
               signal.si_code == SI_QUEUE ? signal.si_value.sival_int : 0);
    }
}
