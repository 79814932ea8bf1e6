/* Chooses and creates the experiment's directory. */
#pragma once

#include "libcollector/collect/options/options.h"

struct destination {
    char *name; /* what the user gives to `analyzer`: under MPI, the whole job */
    char *path; /* absolute: this run's own directory, new and empty */
    int directory;
    uint32_t mode; /* that it was made with */
    bool is_rank;
    char anchor[32];
    bool announces; /* of the ranks of a job, only the first names the experiment */
};

void destination_create(struct destination *destination, const struct options *options);
/* Makes the anchor that experiments/format/layout.h describes. Sets errno. */
bool destination_add_anchor(struct destination *destination);
/* Whether the path still leads to this run's directory. */
bool destination_is_in_place(const struct destination *destination);
/* Whether it is gone, and not merely moved. */
bool destination_is_removed(const struct destination *destination);
/* For a run that never began. */
void destination_remove(const struct destination *destination);
