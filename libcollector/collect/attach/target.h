/* The process that is attached to: who it is, and its memory. */
#pragma once

#include "experiments/base/error.h"
#include "experiments/base/memory.h"
#include "libcollector/collect/proc/status.h"

#include <sys/types.h>

struct target {
    uint32_t pid;
    uint32_t id; /* of a thread that lives, for its files in /proc */
    int memory;  /* of this image: after an exec it can no longer be read */
    struct proc_status status;
};

/* Failures are in words that follow "cannot attach to PID: ", with the remedy. */
bool target_open(struct target *target, uint32_t pid, struct exp_error *error);
void target_close(struct target *target);

bool target_read(const struct target *target, uint64_t address, void *bytes, size_t size);
/* Up to the end of the mapping; gives how much. */
size_t target_read_some(const struct target *target, uint64_t address, void *bytes, size_t size);
/* Also into its code. */
bool target_write(const struct target *target, uint64_t address, const void *bytes, size_t size);

/* Its arguments, or at least its name. */
struct string_list target_arguments(const struct target *target);

/* Says why tracing it has failed with errno. Always false. */
bool target_explain_denial(const struct target *target, struct exp_error *error);
