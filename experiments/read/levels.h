/* An experiment's notes of levels, one at a time and in time order. */
#pragma once

#include "experiments/read/statistics.h"

struct exp_level_note {
    struct exp_process *process;
    uint64_t time;        /* absolute; a process's last note may be a little later than its end */
    uint64_t work;        /* as in exp_stats_totals; it never falls */
    uint64_t level, peak; /* of the whole process */
    /* Those that have changed since its previous note, in no order. Their figures are absolute;
     * `freed_bytes` and the lives are 0. */
    const struct exp_stats_place *places;
    size_t place_count;
};

struct exp_level_notes;

/* An experiment without the file has no notes. */
struct exp_level_notes *exp_level_notes_open(struct experiment *experiment);
void exp_level_notes_close(struct exp_level_notes *notes);

/* Valid until the next call. NULL after the last, or at damage, which is noted. On a running
 * experiment a later call may find more, also if the file has been thinned meanwhile. */
const struct exp_level_note *exp_level_notes_next(struct exp_level_notes *notes);
