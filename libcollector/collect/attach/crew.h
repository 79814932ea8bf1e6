/* The threads of the target that are being held. */
#pragma once

#include "libcollector/collect/attach/target.h"
#include "libcollector/collect/proc/tracing.h"

struct crew_thread {
    pid_t id;
    bool is_stopped; /* or else it is about to */
    int signal;      /* on its way to it */
    arch_thread_state state;
};

/* Starts zeroed but for `target`. */
struct crew {
    const struct target *target;
    struct crew_thread *threads;
    size_t count;
    int denial; /* an errno value, if a living thread could not be seized */
};

/* On the monotonic clock. */
uint64_t crew_now(void);
void crew_nap(void);

/* Adds one thread, and waits briefly for it to stop. NULL if it has not. The thread lasts until the
 * crew changes. */
struct crew_thread *crew_hold(struct crew *crew, pid_t id);
/* False if a thread has not stopped in time, or the image has gone. */
bool crew_hold_all(struct crew *crew);
/* Lets all go but the thread `kept`, which may be 0. That one is the first from then on. */
void crew_release(struct crew *crew, pid_t kept);

uint64_t crew_signal_mask(const struct crew_thread *thread);
/* Only libc and the collector block those, for steps that nothing may interrupt. */
bool crew_blocks_libcs_signals(uint64_t mask);
/* Visits what look like signals' frames near the top of its stack, as arch_is_signal_frame takes
 * them. Dead ones may be among them. */
void crew_each_signal_frame(const struct crew *crew, const struct crew_thread *thread,
                            void (*visit)(void *context, uint64_t address, const uint64_t *words),
                            void *context);
