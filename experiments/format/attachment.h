/* The two functions of the collector that `collect -P` has a thread of the process call. Both
 * sides are of one build. Addresses are the process's. */
#pragma once

#include "experiments/format/patches.h"

#include ARCH_HEADER(system_call.h)

#include <linux/futex.h>

/* Takes a struct exp_attach_request, and returns whether the process now records. It does so once
 * `collect` has written the jumps. */
#define EXP_ATTACH_FUNCTION "__collector_attach"
/* Gives up the experiment. It may interrupt any code that leaves the first real-time signal open.
 */
#define EXP_DETACH_FUNCTION "__collector_detach"

struct exp_attach_binary {
    uint64_t path, warning; /* the second may be 0 */
    uint64_t plans, plan_count;
    uint64_t is_essential; /* nothing is recorded unless it can be patched */
};

/* Descriptors of the experiment and of the collector's folder, for a process that has no path to
 * them. */
enum { EXP_DOOR_EXPERIMENT, EXP_DOOR_LIBRARIES, EXP_DOOR_COUNT };

/* A loader that finds no way to our libraries complains on the program's standard error. So none is
 * sent through a door for this many nanoseconds before it closes. */
#define EXP_DOOR_CLOSING_TIME UINT64_C(50000000)

struct exp_attach_request {
    uint64_t directory;     /* as the programs that it starts can reach the experiment */
    uint64_t own_directory; /* as it and its forks can */
    uint64_t anchor;
    uint64_t arguments, argument_count;
    uint64_t binaries, binary_count;
    int32_t doors[EXP_DOOR_COUNT]; /* or -1; the collector closes them */
    bool refused_calls[ARCH_SYSTEM_CALL_COUNT];
    /* The answer. */
    uint64_t first_site; /* where the address of the newest site is kept */
    char problem[512];
};

/* Under `collect -P`, `supervised` is a robust futex: the kernel marks it if `collect` dies. */
static inline bool exp_is_abandoned(const struct exp_tree *tree)
{
    return __atomic_load_n(&tree->supervised, __ATOMIC_RELAXED) & FUTEX_OWNER_DIED;
}
