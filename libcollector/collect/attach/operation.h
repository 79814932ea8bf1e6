/* The steps that touch the target. Each runs in a process of its own, which finishes the step even
 * if `collect` is killed meanwhile. Failures are as for target_open. */
#pragma once

#include "experiments/write/syscall.h"
#include "libcollector/collect/attach/doors.h"
#include "libcollector/collect/attach/image.h"

/* What the steps find out, and the later ones need. */
struct foothold {
    uint64_t collector; /* as in the image */
    uint64_t first_site;
    bool punished_calls[EXP_SYSCALL_COUNT];
    bool is_done;
    struct exp_error error;
};

struct operation {
    struct target target;
    struct image image;
    struct door doors[EXP_DOOR_COUNT];
    const char *anchor;
    struct string_list arguments;
    struct foothold foothold;
};

bool operation_check_filters(struct operation *operation);
/* Loads the collector, has it open the experiment, and patches the entries. `at_safe_point`
 * runs in the helper. */
bool operation_attach(struct operation *operation, void (*at_safe_point)(void *context),
                      void *context);
/* For the target or a fork of it: restores the entries, and has it give up the experiment if it
 * `is_recording` still. */
bool operation_detach(struct operation *operation, const struct target *target, bool is_recording);
