#include "libcollector/collect/attach/safe_point.h"

#include "libcollector/collect/units.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define PATIENCE_SECONDS 3
/* A thread gets time to move on, and the process is slowed down less the longer it takes. */
enum { LONGEST_PAUSE_MICROSECONDS = 2000 };

struct search {
    struct crew *crew;
    const struct image *image;
    pid_t found;
};

/* A lock is waited for in the plain way; conditions, semaphores and joins use a bit set. */
static bool is_wait_for_lock(long call, uint64_t operation)
{
    return call == SYS_futex && (operation & FUTEX_CMD_MASK) != FUTEX_WAIT_BITSET;
}

/* No allocator makes these, so a thread is safe even as it returns from one. */
static bool is_input_or_output(long call)
{
    static const long calls[] = {SYS_write,    SYS_writev,      SYS_sendto,
                                 SYS_sendmsg,  SYS_sendfile,    SYS_recvfrom,
                                 SYS_recvmsg,  SYS_accept4,     SYS_ppoll,
                                 SYS_pselect6, SYS_epoll_pwait, ARCH_OLD_WAITING_CALLS};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (call == calls[i])
            return true;
    return false;
}

/* What belongs to no binary is a runtime's compiled code, or the cell of an earlier patch. */
static bool is_safe_code(const struct image *image, uint64_t pc)
{
    return !range_set_find(&image->unsafe, pc) &&
           (!image->collector || range_set_find(&image->code, pc));
}

struct frame_check {
    const struct image *image;
    uint64_t mask;
    bool interrupts_unsafe_code;
};

/* While a handler runs, more signals are blocked than before. */
static void check_frame(void *context, uint64_t address, const uint64_t *words)
{
    (void)address;
    struct frame_check *check = context;
    check->interrupts_unsafe_code |= (check->mask & ~arch_frame_signal_mask(words)) &&
                                     !arch_frame_is_in_call(words) &&
                                     range_set_find(&check->image->unsafe, words[ARCH_FRAME_PC]);
}

static bool is_safe(const struct search *search, const struct crew_thread *thread)
{
    const arch_thread_state *state = &thread->state;
    long call = arch_state_call(state);
    bool waits =
        is_input_or_output(call) || (arch_state_is_interrupted(state) &&
                                     !is_wait_for_lock(call, arch_state_second_argument(state)));
    struct frame_check check = {search->image, crew_signal_mask(thread), false};
    if (thread->signal || crew_blocks_libcs_signals(check.mask) ||
        image_is_in_stub(search->image, arch_state_pc(state)) ||
        !(waits || is_safe_code(search->image, arch_state_pc(state))))
        return false;
    crew_each_signal_frame(search->crew, thread, check_frame, &check);
    return !check.interrupts_unsafe_code;
}

/* Its locks are the recursive mutexes in its data. Their holder may be waiting for the very thread
 * that we would take. */
static bool is_loader_busy(const struct search *search)
{
    const struct image *image = search->image;
    char *data = mem_zeroed(1, image->loader_data_size + 1);
    size_t size =
        target_read_some(search->crew->target, image->loader_data, data, image->loader_data_size);
    bool is_busy = false;
    for (size_t at = 0; at + sizeof(pthread_mutex_t) <= size; at += sizeof(uint64_t)) {
        struct __pthread_mutex_s lock;
        memcpy(&lock, data + at, sizeof lock);
        is_busy |= lock.__kind == PTHREAD_MUTEX_RECURSIVE &&
                   (lock.__lock == 1 || lock.__lock == 2) && lock.__count && lock.__owner > 0 &&
                   lock.__nusers == 1;
    }
    free(data);
    return is_busy;
}

/* One that sleeps is judged without a stop, which could start its timeout again. */
static void try_thread(void *context, uint32_t id)
{
    struct search *search = context;
    struct proc_call call;
    if (search->found || search->crew->denial ||
        (proc_call_of(id, &call) && is_wait_for_lock(call.number, call.arguments[1]) &&
         !is_safe_code(search->image, call.pc)))
        return;
    const struct crew_thread *thread = crew_hold(search->crew, (pid_t)id);
    if (thread && is_safe(search, thread))
        search->found = thread->id;
    else
        crew_release(search->crew, 0);
}

/* They cannot run on to give up a lock. */
static bool can_others_stay_stopped(const struct search *search)
{
    const struct crew *crew = search->crew;
    for (size_t i = 0; i < crew->count; i++)
        if (!arch_state_is_interrupted(&crew->threads[i].state) &&
            !is_safe(search, &crew->threads[i]))
            return false;
    return true;
}

static bool try_all(struct search *search, bool is_stopped)
{
    search->found = 0;
    if (!is_loader_busy(search))
        proc_each_number(search->crew->target->pid, "task", try_thread, search);
    if (search->found && crew_hold_all(search->crew) &&
        search->crew->threads->id == search->found && !is_loader_busy(search) &&
        (!is_stopped || can_others_stay_stopped(search)))
        return true;
    crew_release(search->crew, 0);
    return false;
}

bool safe_point_reach(struct crew *crew, const struct image *image, struct exp_error *error)
{
    struct search search = {crew, image, 0};
    uint64_t start = crew_now();
    for (unsigned round = 1;; round++) {
        bool is_stopped = proc_status(crew->target->id).is_stopped;
        if (try_all(&search, is_stopped))
            return true;
        /* The helper of another `collect` may be at work for a moment. */
        errno = crew->denial;
        if (crew->denial && crew_now() - start > SECOND / 2)
            return target_explain_denial(crew->target, error);
        is_stopped &= !crew->denial;
        crew->denial = 0;
        if (!target_read(crew->target, image->stub_room, &(char){0}, 1))
            return exp_fail(error, "it has ended, or become another program");
        if (is_stopped)
            return exp_fail(error,
                            "it is stopped at no safe point: a thread is within malloc, libc "
                            "or the loader; continue it (kill -CONT) and try again");
        if (crew_now() - start > PATIENCE_SECONDS * SECOND)
            return exp_fail(error,
                            "no thread came to a safe point within %d s: all stayed in "
                            "malloc, libc or the loader, or waited for a lock; try again, or "
                            "start the program under collect",
                            PATIENCE_SECONDS);
        usleep(round * 10 < LONGEST_PAUSE_MICROSECONDS ? round * 10 : LONGEST_PAUSE_MICROSECONDS);
    }
}
