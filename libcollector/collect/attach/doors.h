/* How a process reaches the experiment and our libraries if their paths do not exist for it, as in
 * a container: it is given a descriptor of each folder, and goes through /proc. */
#pragma once

#include "experiments/format/attachment.h"
#include "libcollector/collect/attach/errand.h"

struct door {
    int number;     /* in the process; -1 if the folder's own path will do */
    int descriptor; /* ours */
    char *path;     /* for the process and all that it starts */
    char *own_path; /* for it and its forks, whichever user they become */
    char *shown;    /* the folder, as /proc lists the process's mappings */
};

/* `doors` starts zeroed. `sample` is a file in the folder that the process must reach, or empty.
 * Failures are as for target_open. */
bool doors_prepare(struct door doors[EXP_DOOR_COUNT], int which, const struct target *target,
                   const char *folder, const char *sample, struct exp_error *error);
/* Gives the process its descriptors, and notes those that it has got. */
bool doors_hand_over(const struct door doors[EXP_DOOR_COUNT], struct errand *errand,
                     int32_t numbers[EXP_DOOR_COUNT]);
