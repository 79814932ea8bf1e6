#include "libcollector/core/process.h"

#include "experiments/format/scan.h"
#include "experiments/write/syscall.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>

struct process process;

enum { UNLOCKED, LOCKED, CONTENDED };
enum { PATIENCE_TENTHS = 20, READING_WAIT_NANOSECONDS = 200 * 1000 * 1000 };

bool process_is_borrowed(void)
{
    return process_state() != PROCESS_NEW && EXP_SYSCALL(getpid) != process.pid;
}

uint64_t process_lock(void)
{
    uint64_t all = UINT64_MAX, previous = 0;
    EXP_SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &previous, sizeof all);
    uint32_t *lock = &process.page->lock;
    uint32_t expected = UNLOCKED;
    if (!__atomic_compare_exchange_n(lock, &expected, LOCKED, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED))
        while (__atomic_exchange_n(lock, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED)
            EXP_SYSCALL(futex, lock, FUTEX_WAIT_PRIVATE, CONTENDED);
    return previous;
}

void process_unlock(uint64_t signal_mask)
{
    uint32_t *lock = &process.page->lock;
    if (__atomic_exchange_n(lock, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED)
        EXP_SYSCALL(futex, lock, FUTEX_WAKE_PRIVATE, 1);
    EXP_SYSCALL(rt_sigprocmask, SIG_SETMASK, &signal_mask, 0, sizeof signal_mask);
}

void process_announce_change(void)
{
    uint64_t epoch = __atomic_add_fetch(&process.last_epoch, 1, __ATOMIC_SEQ_CST);
    __atomic_store_n(&process.page->shared.epoch, epoch, __ATOMIC_SEQ_CST);
}

void process_stop(struct exp_stop *scope, enum exp_stop_reason reason, int error, uint64_t time)
{
    exp_stop_set(scope, reason, error, time);
    __atomic_store_n(&process.page->state, PROCESS_STOPPED, __ATOMIC_RELEASE);
    process_announce_change();
}

bool process_wrote(int error)
{
    if (error == EXP_OVER_SIZE_LIMIT)
        process_stop(&process.tree->stop, EXP_STOP_SIZE_LIMIT, 0, process_now());
    else if (error == ENOSPC || error == EDQUOT)
        process_stop(&process.tree->stop, EXP_STOP_ERROR, error, process_now());
    else if (error)
        process_stop(&process.writer.control->stop, EXP_STOP_ERROR, error, process_now());
    return error == 0;
}

static bool is_supervised(void)
{
    return __atomic_load_n(&process.tree->supervised, __ATOMIC_RELAXED) & FUTEX_TID_MASK;
}

bool process_is_heard(void)
{
    uint16_t latest = __atomic_load_n(&process.tree->heartbeat, __ATOMIC_RELAXED);
    /* The count wraps, so a beat of long ago may seem to lie ahead. */
    int16_t silence = (int16_t)(exp_heartbeat(process_now()) - latest);
    return is_supervised() && silence > -PATIENCE_TENTHS && silence < PATIENCE_TENTHS;
}

void process_ring_doorbell(void)
{
    __atomic_add_fetch(&process.tree->doorbell, 1, __ATOMIC_RELEASE);
    EXP_SYSCALL(futex, &process.tree->doorbell, FUTEX_WAKE, INT_MAX);
}

void process_request_reading(void)
{
    struct exp_control *control = process.writer.control;
    uint32_t served = __atomic_load_n(&control->readings_served, __ATOMIC_ACQUIRE);
    /* An unanswered request may mean that `collect` was killed: do not wait for it again. */
    if (!is_supervised() ||
        __atomic_fetch_add(&control->readings_requested, 1, __ATOMIC_RELEASE) != served)
        return;
    process_ring_doorbell();
    struct timespec limit = {0, READING_WAIT_NANOSECONDS};
    EXP_SYSCALL(futex, &control->readings_served, FUTEX_WAIT, served, &limit);
}
