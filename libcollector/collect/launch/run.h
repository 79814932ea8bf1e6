/* What the parts of `collect` know of the run. Constant once the program has started, but for the
 * last member. */
#pragma once

#include "experiments/format/control.h"
#include "libcollector/collect/launch/destination.h"
#include "libcollector/collect/launch/volume.h"

#include <string.h>
#include <sys/types.h>

/* The folders as the processes have them, which differ from ours in a container. */
struct process_view {
    const char *experiment, *libraries; /* in /proc/PID/maps */
    const char *libraries_path;         /* in their load maps */
    bool has_other_root;
};

struct run {
    struct options options;
    struct destination destination;
    struct volume volume;
    struct exp_tree *tree;
    char *parameters;
    struct process_view view;
    pid_t child; /* the first process, as its own PID namespace knows it */
    uint32_t child_namespace;
    uint64_t birth;   /* of `collect`, as /proc gives it */
    bool is_outlived; /* the work is about to go on in the background */
};

static inline uint64_t run_now(const struct run *run)
{
    return exp_clock_now(&run->tree->clock);
}

/* Whether a process that starts now may be recorded. */
static inline bool run_takes_newcomers(const struct run *run)
{
    const char *following = options_parameter(&run->options, "F");
    return !(following && strcmp(following, "off") == 0) &&
           __atomic_load_n(&run->tree->stop.reason, __ATOMIC_RELAXED) == EXP_STOP_NONE;
}

/* The latest time that counts for a process, or UINT64_MAX while no stop is in sight. A very short
 * span (-t) ends even before an attached process has joined. */
static inline uint64_t run_last_moment(const struct run *run, const struct exp_control *control)
{
    uint64_t stop = __atomic_load_n(&run->tree->stop.time, __ATOMIC_RELAXED);
    return !stop ? UINT64_MAX : stop > control->start_time + 1 ? stop - 1 : control->start_time + 1;
}
