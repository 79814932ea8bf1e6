#include "libcollector/collect/scan/hold.h"

#include "experiments/base/memory.h"
#include "libcollector/collect/proc/status.h"
#include "libcollector/collect/proc/tracing.h"
#include "libcollector/collect/scan/permission.h"
#include "libcollector/collect/units.h"

#include <elf.h>
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define PATIENCE (2 * SECOND)
/* A thread in a hook may need a lock that a stopped one has. After this, all get another turn. */
#define FIRST_TURN (50 * MILLISECOND)
#define NAP_MICROSECONDS 20
#define LAST_NAPS 100

enum { MOST_VECTOR_WORDS = 2048 };
/* A lock or a condition that is in use moves less than this while a thread sleeps on it. */
enum { MOST_FUTEX_DRIFT = 1 << 16 };

static long trace(int request, const struct held_thread *thread, long address, void *data)
{
    return ptrace(request, thread->id, address, data);
}

static void add_registers(struct held_thread *thread, const void *words, size_t size)
{
    size_t count = size / sizeof *thread->registers;
    thread->registers =
        mem_resize(thread->registers, thread->register_count + count, sizeof *thread->registers);
    memcpy(thread->registers + thread->register_count, words, count * sizeof *thread->registers);
    thread->register_count += count;
}

static bool is_in_hook(const struct scan_subject *subject, uint64_t thread_pointer)
{
    uint64_t lane = subject_word(subject, thread_pointer + subject->request.lane_offset);
    return lane && subject_word(subject, lane);
}

/* Interrupted, these return the part that they have done, and many programs do not expect that. */
static bool would_end_short(long call, const uint64_t *arguments)
{
    if (call == SYS_write || call == SYS_sendto)
        return arguments[2] > PIPE_BUF;
    if (call == SYS_recvfrom || call == SYS_recvmsg)
        return arguments[call == SYS_recvfrom ? 3 : 2] & MSG_WAITALL;
    return call == SYS_writev || call == SYS_sendmsg || call == SYS_sendfile;
}

/* After a stop the kernel reads a futex again, and wakes its sleeper if it has changed. That is
 * harmless unless the program has freed it under the sleeper, as Ruby does at its exit. */
static bool sleeps_on_freed_memory(const struct scan_subject *subject, const struct proc_call *call)
{
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    if (call->number != SYS_futex || (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET))
        return false;
    uint32_t expected = (uint32_t)call->arguments[2], found;
    return subject_read(subject, call->arguments[0], &found, sizeof found) != sizeof found ||
           MIN(found - expected, expected - found) > MOST_FUTEX_DRIFT;
}

static bool leave_asleep(const struct scan_subject *subject, struct held_thread *thread)
{
    struct proc_call call;
    if (!proc_call_of((uint32_t)thread->id, &call) ||
        !(would_end_short(call.number, call.arguments) || sleeps_on_freed_memory(subject, &call)))
        return false;
    add_registers(thread, call.arguments, sizeof call.arguments);
    thread->stack_start = call.sp - ARCH_RED_ZONE;
    return true;
}

static enum held_state seize(struct scan_subject *subject, const struct held_thread *thread)
{
    errno = EPERM;
    if (permission_to_trace() && trace(PTRACE_SEIZE, thread, 0, NULL) == 0)
        return THREAD_RUNS;
    int error = errno;
    struct proc_status status = proc_status((uint32_t)thread->id);
    if (status.is_alive)
        subject_fail(subject, status.tracer ? EXP_SCAN_TRACED : EXP_SCAN_NOT_HELD, error);
    return THREAD_GONE;
}

static void admit(void *context, uint32_t id)
{
    struct hold *hold = context;
    struct scan_subject *subject = hold->subject;
    const struct exp_scan_request *request = &subject->request;
    if (id_map_get(&hold->known, id) || subject->header.outcome != EXP_SCAN_TAKEN)
        return;
    id_map_put(&hold->known, id, true);
    struct proc_status status = proc_status(id);
    struct held_thread *thread = MEM_APPEND(hold->threads, hold->count);
    *thread = (struct held_thread){.id = (pid_t)id,
                                   .own_id = status.own_id,
                                   .state = THREAD_GONE,
                                   .switches = status.switches};
    if (!status.is_alive)
        return;
    if (status.own_id == request->thread) {
        thread->state = THREAD_WAITS;
        thread->stack_start = request->stack_pointer;
        thread->thread_pointer = request->thread_pointer;
        add_registers(thread, request->registers, sizeof request->registers);
        if (is_in_hook(subject, thread->thread_pointer))
            subject_fail(subject, EXP_SCAN_IN_HOOK, 0);
    } else if (status.is_asleep && leave_asleep(subject, thread)) {
        thread->state = THREAD_SLEEPS;
        subject->header.flags |= EXP_SCAN_LACKS_REGISTERS;
    } else {
        thread->state = seize(subject, thread);
    }
}

static bool has_stopped(struct held_thread *thread, arch_thread_state *state)
{
    if (!tracing_has_stopped(thread->id, state, &thread->signal))
        return false;
    thread->state = THREAD_STOPPED;
    return true;
}

static void resume(struct held_thread *thread, int request)
{
    tracing_resume(thread->id, request, thread->signal);
    thread->state = THREAD_RUNS;
}

static void keep_state(struct held_thread *thread, const arch_thread_state *state)
{
    thread->stack_start = arch_state_stack(state) - ARCH_RED_ZONE;
    thread->thread_pointer = arch_state_thread(state);
    thread->register_count = 0;
    add_registers(thread, state, sizeof *state);
    uint64_t vectors[MOST_VECTOR_WORDS];
    struct iovec span = {vectors, sizeof vectors};
    /* No caller relies on them across a system call. */
    if (!arch_state_is_in_call(state) &&
        trace(PTRACE_GETREGSET, thread, ARCH_VECTOR_REGISTERS, &span) == 0)
        add_registers(thread, vectors, span.iov_len);
}

/* Takes it a step towards a stop outside the hooks. Gives EXP_SCAN_TAKEN, or what keeps it. */
static enum exp_scan_outcome press(const struct scan_subject *subject, struct held_thread *thread)
{
    arch_thread_state state;
    if (thread->state == THREAD_RUNS) {
        trace(PTRACE_INTERRUPT, thread, 0, NULL);
        thread->state = THREAD_INTERRUPTED;
        return EXP_SCAN_RAN_ON;
    }
    if (thread->state != THREAD_INTERRUPTED)
        return EXP_SCAN_TAKEN;
    if (!has_stopped(thread, &state)) {
        if (proc_status((uint32_t)thread->id).is_alive)
            return EXP_SCAN_RAN_ON;
        thread->state = THREAD_GONE;
    } else if (is_in_hook(subject, arch_state_thread(&state))) {
        resume(thread, PTRACE_CONT);
        return EXP_SCAN_IN_HOOK;
    } else {
        keep_state(thread, &state);
    }
    return EXP_SCAN_TAKEN;
}

static void resume_stopped(struct hold *hold, int request)
{
    for (size_t i = 0; i < hold->count; i++)
        if (hold->threads[i].state == THREAD_STOPPED)
            resume(&hold->threads[i], request);
}

bool hold_begin(struct hold *hold)
{
    struct scan_subject *subject = hold->subject;
    uint64_t start = run_now(subject->run), turn = FIRST_TURN, last_seen_in_hook = 0;
    for (;;) {
        bool is_still = true;
        uint64_t waited = run_now(subject->run) - start;
        for (size_t i = 0; i < hold->count; i++) {
            enum exp_scan_outcome obstacle = press(subject, &hold->threads[i]);
            is_still &= obstacle == EXP_SCAN_TAKEN;
            last_seen_in_hook = obstacle == EXP_SCAN_IN_HOOK ? waited : last_seen_in_hook;
        }
        size_t count = hold->count;
        if (is_still && !proc_each_number(subject->paths.pid, "task", admit, hold))
            return subject_fail(subject, EXP_SCAN_UNREADABLE, errno);
        if (subject->header.outcome != EXP_SCAN_TAKEN || !subject_is_waiting(subject))
            return false;
        if (is_still && hold->count == count)
            return true;
        if (waited > PATIENCE)
            return subject_fail(
                subject, last_seen_in_hook > PATIENCE / 2 ? EXP_SCAN_IN_HOOK : EXP_SCAN_RAN_ON, 0);
        if (waited > turn) {
            resume_stopped(hold, PTRACE_CONT);
            turn *= 3;
        }
        if (!is_still)
            usleep(NAP_MICROSECONDS);
    }
}

bool hold_has_lasted(struct hold *hold)
{
    for (const struct held_thread *thread = hold->threads; thread < hold->threads + hold->count;
         thread++) {
        if (thread->state == THREAD_GONE)
            continue;
        struct proc_status status = proc_status((uint32_t)thread->id);
        if (!status.is_alive || (thread->state == THREAD_SLEEPS &&
                                 (!status.is_asleep || status.switches != thread->switches)))
            return subject_fail(hold->subject, EXP_SCAN_RAN_ON, 0);
    }
    return subject_is_waiting(hold->subject);
}

void hold_end(struct hold *hold)
{
    arch_thread_state state;
    for (struct held_thread *thread = hold->threads; thread < hold->threads + hold->count;
         thread++) {
        /* One that was interrupted last may still have a failed call to be made again. */
        for (int naps = 0; thread->state == THREAD_INTERRUPTED && !has_stopped(thread, &state) &&
                           naps < LAST_NAPS;
             naps++)
            usleep(NAP_MICROSECONDS);
        free(thread->registers);
    }
    resume_stopped(hold, PTRACE_DETACH);
    free(hold->threads);
    id_map_clear(&hold->known);
    *hold = (struct hold){.subject = hold->subject};
}
