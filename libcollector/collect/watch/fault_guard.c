#include "libcollector/collect/watch/fault_guard.h"

#include "experiments/write/syscall.h"

#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

static _Thread_local sigjmp_buf *way_out;
static bool are_files_distrusted;

static void on_bus_error(int number, siginfo_t *details, void *context)
{
    (void)context;
    bool was_sent = details->si_code <= 0;
    if (was_sent)
        return;
    if (way_out)
        siglongjmp(*way_out, 1);
    if (mmap((void *)exp_page_floor((uintptr_t)details->si_addr), EXP_PAGE_SIZE,
             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
        signal(number, SIG_DFL);
}

/* Otherwise the signal is blocked like all others, so that one that is sent is passed on. */
static void accept_bus_errors(sigset_t *previous)
{
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGBUS, &action, NULL);
    sigset_t bus_error;
    sigemptyset(&bus_error);
    sigaddset(&bus_error, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &bus_error, previous);
}

bool fault_guard_run(void (*work)(void *context), void *context)
{
    sigjmp_buf here;
    sigset_t previous;
    if (sigsetjmp(here, true)) {
        way_out = NULL;
        return false;
    }
    way_out = &here;
    accept_bus_errors(&previous);
    work(context);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    way_out = NULL;
    return true;
}

void fault_guard_distrust_files(void)
{
    __atomic_store_n(&are_files_distrusted, true, __ATOMIC_RELEASE);
    fault_guard_update();
}

void fault_guard_update(void)
{
    way_out = NULL; /* Work that ran out of memory has not returned. */
    if (__atomic_load_n(&are_files_distrusted, __ATOMIC_ACQUIRE))
        accept_bus_errors(NULL);
}
