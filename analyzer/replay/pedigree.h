/* Inside the replay: what the logs say of who forked whom, and when. */
#pragma once

#include "experiments/read/experiment.h"

/* Starts zeroed. */
struct pedigree {
    struct exp_process **cut_short; /* whose children may have lineages that start again */
    size_t cut_short_count, seen;
};

/* NULL unless a recorded process forked it. */
struct exp_process *pedigree_parent(struct pedigree *pedigree, const struct exp_process *child);
uint64_t pedigree_fork_time(const struct exp_process *parent, const struct exp_process *child);
void pedigree_deinit(struct pedigree *pedigree);
