#include "libcollector/collect/attach/errand.h"

#include "experiments/write/syscall.h"
#include "libcollector/collect/units.h"

#include <elf.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#define LONGEST_CALL (10 * SECOND)
#define LONGEST_HOLD (8 * MILLISECOND)
/* How long a thread waits for us after a call. */
#define STUB_PATIENCE (500 * MILLISECOND)

enum { STACK_SIZE = 256 * 1024, MOST_VECTOR_BYTES = 16 * 1024 };

DEFINE_CALL_STUB(call_stub);

size_t errand_stub_size(void)
{
    return (size_t)(call_stub_end - call_stub);
}

/* Faults must not be blocked, nor libc's own signals: setuid waits for every thread to take one,
 * with a lock that loading needs. */
static uint64_t mask_during_calls(uint64_t own)
{
    static const int open_signals[] = {SIGILL,  SIGTRAP, SIGBUS,     SIGFPE,
                                       SIGSEGV, SIGSYS,  __SIGRTMIN, __SIGRTMIN + 1};
    uint64_t mask = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(open_signals); i++)
        mask &= ~(UINT64_C(1) << (open_signals[i] - 1));
    return mask | own;
}

static void set_mask(const struct errand *errand, uint64_t mask)
{
    ptrace(PTRACE_SETSIGMASK, errand->thread.id, sizeof mask, &mask);
}

static bool read_frame(const struct errand *errand, struct arch_call_frame *frame)
{
    return target_read(errand->crew->target, errand->frame_address, frame, sizeof *frame);
}

/* Returns whether the call is done. The thread is then stopped in the stub, unless it is lost. */
static bool await_return(struct errand *errand, struct arch_call_frame *frame)
{
    pid_t id = errand->thread.id;
    uint64_t deadline = crew_now() + LONGEST_CALL;
    bool is_interrupted = false;
    for (bool is_done = false; crew_now() < deadline; crew_nap()) {
        arch_thread_state state;
        int signal;
        if (!is_done && !read_frame(errand, frame))
            break;
        is_done = frame->is_done;
        bool has_stopped = tracing_has_stopped(id, &state, &signal);
        if (has_stopped && is_interrupted && !signal) {
            errand->is_lost = arch_state_pc(&state) - errand->stub >= errand_stub_size();
            return true;
        }
        if (has_stopped)
            tracing_resume(id, PTRACE_CONT, signal);
        if (is_done && !(is_interrupted = ptrace(PTRACE_INTERRUPT, id, 0, 0) == 0))
            break;
        if (errand->crew->count > 1 && crew_now() > errand->others_deadline)
            crew_release(errand->crew, id);
    }
    errand->is_lost = true;
    return frame->is_done;
}

/* The registers change before the mask does, so the stub is there to put that back. */
static bool run(struct errand *errand, uint64_t pc, long number, const uint64_t *arguments,
                uint64_t *result)
{
    struct arch_call_frame frame = errand->frame;
    arch_thread_state state =
        arch_state_calling(errand->thread.state, errand->frame_address, pc, number, arguments);
    if (errand->is_lost ||
        !target_write(errand->crew->target, errand->frame_address, &frame, sizeof frame) ||
        !tracing_set_state(errand->thread.id, &state))
        return false;
    set_mask(errand, mask_during_calls(frame.signal_mask));
    tracing_resume(errand->thread.id, PTRACE_CONT, 0);
    bool is_done = await_return(errand, &frame);
    *result = frame.result;
    return is_done;
}

uint64_t errand_call(struct errand *errand, uint64_t function, uint64_t first, uint64_t second)
{
    uint64_t result;
    return run(errand, function, 0, (const uint64_t[ERRAND_ARGUMENTS]){first, second}, &result)
               ? result
               : 0;
}

long errand_system_call(struct errand *errand, long number,
                        const uint64_t arguments[ERRAND_ARGUMENTS])
{
    uint64_t result;
    return run(errand, errand->stub, number, arguments, &result) ? (long)result : -ESRCH;
}

uint64_t errand_put(struct errand *errand, const void *bytes, size_t size)
{
    uint64_t address = errand->memory + errand->memory_used;
    errand->memory_used += roundup(size, ARCH_STATE_ALIGNMENT);
    if (errand->memory_used > errand->memory_size ||
        !target_write(errand->crew->target, address, bytes, size))
        errand->is_lost = true;
    return address;
}

uint64_t errand_put_text(struct errand *errand, const char *text)
{
    return errand_put(errand, text, strlen(text) + 1);
}

static bool read_vectors(struct errand *errand, int kind)
{
    struct iovec span = {errand->vectors, MOST_VECTOR_BYTES};
    if (ptrace(PTRACE_GETREGSET, errand->thread.id, kind, &span) != 0)
        return false;
    errand->vectors_kind = kind;
    errand->vectors_size = span.iov_len;
    return true;
}

/* System calls change no vector register and need no stack, so their frame is small. */
static void use_own_stack(struct errand *errand)
{
    errand->frame.extended_state = errand->frame.legacy_state = errand->frame.errno_address = 0;
    errand->frame_address =
        arch_call_frame_below(arch_state_stack(&errand->thread.state) - ARCH_RED_ZONE);
}

static bool move_to_new_stack(struct errand *errand, size_t room)
{
    uint64_t size = exp_page_ceiling(STACK_SIZE + MOST_VECTOR_BYTES + room);
    long start = ERRAND_SYSCALL(errand, mmap, 0, size, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, UINT64_MAX, 0);
    if (exp_syscall_error(start))
        return false;
    errand->memory = (uint64_t)start;
    errand->memory_size = size;
    errand->memory_used = STACK_SIZE;
    *(errand->vectors_kind == ARCH_VECTOR_REGISTERS ? &errand->frame.extended_state
                                                    : &errand->frame.legacy_state) =
        errand_put(errand, errand->vectors, errand->vectors_size);
    errand->frame_address = arch_call_frame_below(errand->memory + STACK_SIZE);
    return !errand->is_lost;
}

bool errand_begin(struct errand *errand, struct crew *crew, uint64_t stub, size_t room)
{
    *errand = (struct errand){.crew = crew,
                              .thread = *crew->threads,
                              .frame = {.return_address = stub + ARCH_STUB_RETURN,
                                        .patience = {0, STUB_PATIENCE},
                                        .signal_mask = crew_signal_mask(crew->threads)},
                              .vectors = mem_zeroed(1, MOST_VECTOR_BYTES),
                              .others_deadline = crew_now() + LONGEST_HOLD};
    arch_frame_keep(&errand->frame, errand->thread.state);
    use_own_stack(errand);
    if ((!read_vectors(errand, ARCH_VECTOR_REGISTERS) &&
         !read_vectors(errand, ARCH_LEGACY_VECTOR_REGISTERS)) ||
        !target_read(crew->target, stub, errand->under_stub, errand_stub_size()) ||
        !target_write(crew->target, stub, call_stub, errand_stub_size()))
        return false;
    errand->stub = stub;
    return move_to_new_stack(errand, room);
}

bool errand_keep_errno(struct errand *errand, uint64_t errno_location)
{
    uint64_t address = errand_call(errand, errno_location, 0, 0);
    if (!address ||
        !target_read(errand->crew->target, address, &errand->frame.errno_value, sizeof(int)))
        return false;
    errand->frame.errno_address = address;
    return true;
}

static void put_back(struct errand *errand)
{
    const struct target *target = errand->crew->target;
    if (errand->frame.errno_address)
        target_write(target, errand->frame.errno_address, &errand->frame.errno_value, sizeof(int));
    ptrace(PTRACE_SETREGSET, errand->thread.id, errand->vectors_kind,
           &(struct iovec){errand->vectors, errand->vectors_size});
    use_own_stack(errand);
    if (errand->memory)
        ERRAND_SYSCALL(errand, munmap, errand->memory, errand->memory_size);
    if (errand->is_lost)
        return;
    set_mask(errand, errand->frame.signal_mask);
    tracing_set_state(errand->thread.id, &errand->thread.state);
    /* If an earlier tracer has left the stub there, it stays: a thread may still need it. */
    target_write(target, errand->stub, errand->under_stub, errand_stub_size());
}

void errand_end(struct errand *errand)
{
    if (errand->stub && !errand->is_lost)
        put_back(errand);
    if (errand->is_lost) {
        errand->crew->threads->is_stopped = false;
        crew_release(errand->crew, 0);
    }
    free(errand->vectors);
}
