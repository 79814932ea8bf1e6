/* The markers that a process has set. */
#pragma once

#include "experiments/read/process.h"

struct exp_marker {
    /* Absolute. Other threads go on until they are held, so with a pointer snapshot it is that
     * one's. */
    uint64_t time;
    const char *label; /* may be empty; lasts as long as the process */
};

/* In the order of the log, for the caller to free. */
struct exp_marker *exp_markers_read(const struct exp_process *process, size_t *count);
