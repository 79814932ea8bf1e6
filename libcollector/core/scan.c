#include "libcollector/core/scan.h"

#include "experiments/write/syscall.h"
#include "libcollector/bind/symbols.h"
#include "libcollector/core/lanes.h"
#include "libcollector/core/memory_owners.h"
#include "libcollector/core/process.h"
#include "libcollector/core/settings.h"
#include "libcollector/unwind/walk.h"

#include ARCH_HEADER(threads.h)

#include <linux/futex.h>
#include <signal.h>

enum { PATIENCE_ROUNDS = 3, WAIT_NANOSECONDS = 100 * 1000 * 1000 };
/* exit() and the function that runs its handlers. */
enum { FRAMES_OF_EXIT = 2 };

/* What is the same in every request. */
static struct exp_scan_request layout;

/* glibc describes its structures for debuggers: a member by its bits, count and offset. */
static uint64_t libc_number(const char *name, size_t index)
{
    const uint32_t *numbers = symbols_next(name).address;
    return numbers ? numbers[index] : 0;
}

void scan_init(void)
{
    enum { OFFSET = 2 };
    if (settings.scan == SCAN_OFF)
        return;
    const char *loader = symbols_next("_rtld_global").address;
    uint64_t lists = libc_number("_thread_db_rtld_global__dl_stack_used", OFFSET);
    void (*measure)(size_t *, size_t *) = symbols_next("_dl_get_tls_static_info").address;
    size_t size = 0, alignment;
    if (measure)
        measure(&size, &alignment);
    layout.stack_lists = loader && lists ? (uintptr_t)(loader + lists) : 0;
    layout.link_offset = libc_number("_thread_db_pthread_list", OFFSET);
    layout.control_size = libc_number("_thread_db_sizeof_pthread", 0);
    layout.local_size = size;
    layout.lane_offset = lane_home_offset();
}

static uint16_t rounds_since(uint16_t round)
{
    return (uint16_t)(__atomic_load_n(&process.tree->rounds, __ATOMIC_SEQ_CST) - round);
}

/* False if `collect` has fallen silent first, or passes the request over: each round answers all
 * processes whose files it could open. */
static bool await_change(struct exp_scan_request *request, uint32_t state)
{
    uint16_t first_round = rounds_since(0);
    bool is_asked = (state & EXP_SCAN_PHASE_MASK) == EXP_SCAN_ASKED;
    for (uint16_t rounds = 0; __atomic_load_n(&request->state, __ATOMIC_ACQUIRE) == state;
         rounds = rounds_since(first_round)) {
        struct timespec limit = {0, WAIT_NANOSECONDS};
        if (is_asked && rounds >= PATIENCE_ROUNDS)
            return false;
        if (!process_is_heard() ||
            EXP_SYSCALL(futex, &request->state, FUTEX_WAIT, state, &limit) == -EPERM)
            return false;
    }
    return true;
}

/* Gives the state that was found idle, once this thread has the request to itself. */
static bool claim(struct exp_scan_request *request, bool may_wait, uint32_t *state)
{
    for (;;) {
        *state = __atomic_load_n(&request->state, __ATOMIC_ACQUIRE);
        if ((*state & EXP_SCAN_PHASE_MASK) != EXP_SCAN_IDLE) {
            if (!may_wait || !await_change(request, *state))
                return false;
        } else if (__atomic_compare_exchange_n(&request->state, state, *state | EXP_SCAN_PREPARING,
                                               false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
            return true;
        }
    }
}

/* `registers` are those of the program's own code; without them the thread does not wait. */
static void describe(struct exp_scan_request *request, uint64_t marker,
                     const struct registers *registers)
{
    struct exp_scan_request own = layout;
    own.state = request->state;
    own.marker = marker;
    memory_owners_describe(&own);
    if (registers) {
        own.thread = (uint32_t)EXP_SYSCALL(gettid);
        own.thread_pointer = (uintptr_t)__builtin_thread_pointer();
        own.stack_pointer = registers->value[REGISTER_SP];
        for (unsigned i = 0; i < REGISTER_COUNT; i++)
            own.registers[i] = registers->known >> i & 1 ? registers->value[i] : 0;
    }
    *request = own;
}

static void ask(uint64_t marker, const struct registers *registers)
{
    struct exp_scan_request *request = exp_control_scan(process.writer.control);
    uint64_t all = UINT64_MAX, mask = 0;
    /* A handler would change the heap while it is read. */
    if (!process_is_heard() ||
        EXP_SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof all) != 0)
        return;
    uint32_t state;
    if (claim(request, registers != NULL, &state)) {
        describe(request, marker, registers);
        state |= EXP_SCAN_ASKED;
        __atomic_store_n(&request->state, state, __ATOMIC_RELEASE);
        process_ring_doorbell();
        if (registers && !await_change(request, state))
            exp_scan_conclude(request, state);
    }
    EXP_SYSCALL(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
}

/* Our frames and exit()'s lie over dead ones, whose old pointers would hide what was lost. */
static void ask_for_caller(uint64_t marker, size_t libc_frames)
{
    struct registers registers;
    walk_to_program(&registers, libc_frames);
    ask(marker, &registers);
}

/* So does a signal's frame, but only in a system call are the vector registers in it dead. */
static void ask_for_interrupted(uint64_t marker, const ucontext_t *context)
{
    struct registers registers;
    registers_from_context(&registers, context);
    registers.value[REGISTER_SP] = arch_context_is_in_call(context)
                                       ? registers.value[REGISTER_SP] - ARCH_RED_ZONE
                                       : (uintptr_t)context;
    ask(marker, &registers);
}

void scan_at_marker(uint64_t marker, const ucontext_t *interrupted)
{
    if (settings.scan != SCAN_ON || process_is_borrowed())
        return;
    /* The hook has to finish first; `collect` then stops this thread like any other. */
    if (lane_is_in_use())
        ask(marker, NULL);
    else if (interrupted)
        ask_for_interrupted(marker, interrupted);
    else
        ask_for_caller(marker, 0);
}

static bool deserves_scan(void)
{
    return EXP_SYSCALL(getppid) == process.tree->author.pid ||
           process_now() - process.writer.control->start_time >= EXP_SCAN_AUTO_NANOSECONDS;
}

void scan_at_exit(bool is_exit_handler)
{
    if (process_state() == PROCESS_RECORDING &&
        (settings.scan == SCAN_ON || (settings.scan == SCAN_AUTO && deserves_scan())))
        ask_for_caller(0, is_exit_handler ? FRAMES_OF_EXIT : 0);
}
