// what: a handler for a synchronously raised signal allocates on a sigaltstack of the recommended
// size
// build: -Wl,-z,now
// exit: 0
// expect: mark_in_handler allocs=200 bytes=22400 leaked_blocks=10 leaked_bytes=1120
// expect: mark_outside allocs=200 bytes=3200 leaked_blocks=0 leaked_bytes=0
// stack: mark_in_handler on_signal trigger main
// stack: mark_outside main

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenario.h"

static volatile sig_atomic_t handled;
static stack_t alt;

NOINLINE void mark_in_handler(int leak)
{
    void *p = malloc(112);
    KEEP(p);
    if (!leak)
        free(p);
    BARRIER();
}
NOINLINE void mark_outside(void)
{
    void *p = malloc(16);
    KEEP(p);
    free(p);
    BARRIER();
}

NOINLINE void on_signal(int sig)
{
    stack_t now;
    sigset_t mask;
    mark_in_handler(handled % 20 == 0);
    CHECK(!sigaltstack(NULL, &now) && now.ss_sp == alt.ss_sp && (now.ss_flags & SS_ONSTACK));
    CHECK(!sigprocmask(SIG_SETMASK, NULL, &mask) && sigismember(&mask, sig) &&
          !sigismember(&mask, SIGUSR2));
    handled++;
}

NOINLINE void trigger(void)
{
    raise(SIGUSR1);
    BARRIER();
}

int main(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alt.ss_size = SIGSTKSZ;
    char *map =
        mmap(NULL, alt.ss_size + 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(map != MAP_FAILED && !mprotect(map, 65536, PROT_NONE)); /* an overflow faults */
    alt.ss_sp = map + 65536;
    struct sigaction sa = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
    CHECK(!sigaltstack(&alt, NULL) && !sigaction(SIGUSR1, &sa, NULL));
    for (int i = 0; i < 200; i++) {
        trigger();
        mark_outside();
    }
    CHECK(handled == 200);
    puts("ok");
    return 0;
}
