/*
 * Back references let a short symbol stand for a name of any length, or keep a demangler busy for
 * years without a letter of output. So output is capped, and a timer interrupts the work.
 */
#include "analyzer/symbols/demangling.h"

#include "analyzer/symbols/function_name.h"
#include "experiments/base/thread.h"

#include <demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Processor time for one name. A megabyte of output takes a twentieth of it. */
enum { TIME_LIMIT_NS = 200 * 1000 * 1000 };
/* After so many names have used it up, the rest stay mangled. */
enum { MAX_TIMEOUTS = 16 };
/* The C++ demangler works on the stack, and for that reason refuses longer symbols by default. */
enum { LONGEST_FOR_ANY_STACK = DEMANGLE_RECURSION_LIMIT / 2 };
enum { MAX_STACK_SIZE = 256 << 20 };

enum outcome { FAILED, DONE, TOO_LONG, TOO_SLOW };

static struct {
    const char *symbol;
    enum sym_spelling spelling;
    jmp_buf escape;
    enum outcome outcome;
    unsigned timeouts;
    size_t length;
    char text[16 * SYM_MAX_NAME_LENGTH + 1];
} job;

bool sym_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

bool sym_is_rust(const char *symbol)
{
    /* The older scheme is that of C++, with a hash as the last scope. */
    enum { DIGITS = 16 };
    size_t length = strlen(symbol), tail = strlen("17h") + DIGITS + strlen("E");
    if (!sym_is_mangled(symbol) || symbol[1] == 'R')
        return sym_is_mangled(symbol);
    return length > tail && strncmp(symbol + length - tail, "17h", 3) == 0 &&
           strspn(symbol + length - tail + 3, "0123456789abcdef") == DIGITS;
}

static _Noreturn void give_up(enum outcome outcome)
{
    job.outcome = outcome;
    longjmp(job.escape, 1);
}

static void on_timeout(int number)
{
    (void)number;
    give_up(TOO_SLOW);
}

static void append_piece(const char *piece, size_t length, void *context)
{
    (void)context;
    if (length >= sizeof job.text - job.length)
        give_up(TOO_LONG);
    if (length) /* An empty name of Rust's comes as NULL. */
        memcpy(job.text + job.length, piece, length);
    job.length += length;
}

static bool run_demangler(int (*demangler)(const char *, int, demangle_callbackref, void *),
                          int options)
{
    job.length = 0;
    return demangler(job.symbol, options, append_piece, NULL) && job.length > 0;
}

static bool run_demanglers(void)
{
    bool readable = job.spelling == SYM_READABLE;
    int options = DMGL_ANSI | DMGL_NO_RECURSE_LIMIT | (readable ? DMGL_RET_DROP : 0);
    if ((readable || job.symbol[1] == 'R') && run_demangler(rust_demangle_callback, 0))
        return true;
    /* Parameters that it cannot read need not cost the name. */
    return run_demangler(cplus_demangle_v3_callback, options | DMGL_PARAMS) ||
           run_demangler(cplus_demangle_v3_callback, options);
}

static bool start_timer(timer_t *timer)
{
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGVTALRM);
    pthread_sigmask(SIG_UNBLOCK, &alarm, NULL);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = on_timeout}, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM};
    event._sigev_un._tid = gettid();
    return timer_create(CLOCK_THREAD_CPUTIME_ID, &event, timer) == 0;
}

static void *run_job(void *unused)
{
    timer_t timer;
    const bool timed = start_timer(&timer);
    if (setjmp(job.escape) == 0) {
        if (timed)
            timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = TIME_LIMIT_NS}, NULL);
        job.outcome = run_demanglers() ? DONE : FAILED;
    }
    if (timed)
        timer_delete(timer);
    return unused;
}

/* Its tables and its recursion grow with the length. One table has an item for each pair of a
 * template (`I`) and a reference (`R`, `O`). */
static size_t stack_needed(const char *symbol, size_t length)
{
    size_t templates = 0, references = 0;
    for (; *symbol; symbol++) {
        templates += *symbol == 'I';
        references += *symbol == 'R' || *symbol == 'O';
    }
    return (4 << 20) + 1024 * length + 64 * templates * references;
}

static void run_job_on_stack(size_t size)
{
    pthread_t thread;
    if (size <= MAX_STACK_SIZE && thread_start(&thread, size, run_job, NULL))
        pthread_join(thread, NULL);
}

char *sym_demangle(const char *symbol, enum sym_spelling spelling)
{
    if (!sym_is_mangled(symbol) || job.timeouts == MAX_TIMEOUTS)
        return mem_substring(symbol, SYM_MAX_NAME_LENGTH);
    job.symbol = symbol;
    job.spelling = spelling;
    job.outcome = FAILED;
    size_t length = strlen(symbol);
    if (length <= LONGEST_FOR_ANY_STACK)
        run_job(NULL);
    else
        run_job_on_stack(stack_needed(symbol, length));
    job.timeouts += job.outcome == TOO_SLOW;
    if (job.outcome == FAILED || job.outcome == TOO_SLOW)
        return mem_substring(symbol, SYM_MAX_NAME_LENGTH);
    job.text[job.length] = '\0';
    if (job.length <= SYM_MAX_NAME_LENGTH || spelling == SYM_SIGNATURE)
        return mem_string(job.text);
    char *abridged = function_name_short(job.text);
    char *name = mem_substring(abridged, SYM_MAX_NAME_LENGTH);
    free(abridged);
    return name;
}
