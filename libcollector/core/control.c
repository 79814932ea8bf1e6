#include "libcollector/core/control.h"

#include "experiments/format/attachment.h"
#include "libcollector/core/events.h"
#include "libcollector/core/hook_list.h"
#include "libcollector/core/process.h"
#include "libcollector/core/scan.h"
#include "libcollector/core/settings.h"

#include <errno.h>
#include <heapledger/heapledger.h>
#include <signal.h>

static HOOK_LIST(void(const char *label)) marker_hooks;

bool control_is_paused(void)
{
    return __atomic_load_n(&process.paused, __ATOMIC_SEQ_CST);
}

bool control_is_too_early(void)
{
    return settings.start_after && process_elapsed() < settings.start_after;
}

bool control_stop_if_due(void)
{
    struct exp_stop *stop = &process.tree->stop;
    if (settings.stop_after && process_elapsed() > settings.stop_after)
        process_stop(stop, EXP_STOP_DURATION, 0, process.tree->start_time + settings.stop_after);
    else if (__atomic_load_n(&stop->reason, __ATOMIC_RELAXED) != EXP_STOP_NONE)
        process_stop(stop, EXP_STOP_ERROR, 0, process_now());
    else if (exp_is_abandoned(process.tree))
        process_stop(stop, EXP_STOP_ABANDONED, 0, process_now());
    return process_state() != PROCESS_RECORDING;
}

static void log_pause(bool paused)
{
    __atomic_store_n(&process.writer.control->paused, paused, __ATOMIC_RELAXED);
    events_log_moment(paused ? "pause" : "resume");
}

void control_log_initial_state(void)
{
    if (control_is_paused())
        log_pause(true);
}

static void set_paused(bool paused)
{
    enum process_state state = process_ensure_started();
    if (__atomic_exchange_n(&process.paused, paused, __ATOMIC_SEQ_CST) == paused ||
        state != PROCESS_RECORDING)
        return;
    process_announce_change();
    log_pause(paused);
}

void collector_pause(void)
{
    set_paused(true);
}

void collector_resume(void)
{
    set_paused(false);
}

void collector_terminate_expt(void)
{
    if (process_ensure_started() == PROCESS_RECORDING)
        process_stop(&process.writer.control->stop, EXP_STOP_REQUESTED, 0, process_now());
}

int control_add_marker_hook(void (*hook)(const char *label))
{
    return HOOK_LIST_ADD(marker_hooks, hook);
}

void control_forget_hooks(void)
{
    marker_hooks.count = 0;
}

static void mark(const char *label, const ucontext_t *interrupted)
{
    if (process_ensure_started() != PROCESS_RECORDING)
        return;
    int saved_errno = errno;
    label = label ? label : "";
    uint64_t number = events_log_marker(label);
    for (size_t i = 0; i < marker_hooks.count; i++)
        marker_hooks.functions[i](label);
    process_request_reading();
    scan_at_marker(number, interrupted);
    errno = saved_errno;
}

void control_mark(const char *label)
{
    mark(label, NULL);
}

void collector_sample(const char *label)
{
    control_mark(label);
}

static void on_signal(int number, siginfo_t *details, void *interrupted)
{
    (void)details;
    if (number == settings.marker_signal)
        mark("signal", interrupted);
    if (number == settings.pause_signal)
        set_paused(!control_is_paused());
}

static struct taken_signal {
    int number;
    struct sigaction own;
} taken_signals[2];

static void take_signal(struct taken_signal *taken, int number)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_RESTART | SA_SIGINFO};
    taken->number = number && sigaction(number, &action, &taken->own) == 0 ? number : 0;
}

void control_install_signals(void)
{
    take_signal(&taken_signals[0], settings.pause_signal);
    take_signal(&taken_signals[1], settings.marker_signal);
}

static void give_back(struct taken_signal *taken)
{
    struct sigaction now;
    if (taken->number && sigaction(taken->number, NULL, &now) == 0 && now.sa_sigaction == on_signal)
        sigaction(taken->number, &taken->own, NULL);
    taken->number = 0;
}

void control_restore_signals(void)
{
    give_back(&taken_signals[0]);
    give_back(&taken_signals[1]);
}
