/* Inside the replay: which readings of resident memory tell most about their processes. */
#pragma once

#include "analyzer/model/model.h"

/* Of one process. Starts zeroed. */
struct footprint_watch {
    uint64_t last_before_moment; /* under --at: the time of that reading, as it was recorded */
    uint64_t live;               /* at the reading before */
    uint64_t steady_time;        /* of the latest reading at which the heap was not falling */
    uint64_t earlier_resident;   /* at an attach, without shared memory and the profiler */
    uint64_t earlier_mark;       /* the kernel's high-water mark at an attach, or before --from */
    bool has_reading;
};

/* Ranges that overlap or are out of order mean that it is torn or damaged. */
bool reading_counts_twice(const struct exp_memory_reading *reading);

/* What is known of a process's future. */
struct outlook {
    uint64_t end;       /* of an exit or exec, or 0 */
    bool is_there_then; /* at the moment of --at */
    bool is_bygone;     /* see footprint */
};

/* For every reading; one that `is_early` lies before the window. Raises `highest_resident`. */
void footprints_note_size(struct footprint_watch *watch, struct model_process *process,
                          const struct exp_reading_header *header, bool is_early);
/* The same for the kernel's high-water mark alone. */
void footprints_note_mark(const struct footprint_watch *watch, struct model_process *process,
                          uint64_t mark);
/* Sets `is_telling`, and if so the process's `widest_gap`. */
void footprints_judge(struct footprint_watch *watch, struct model *model,
                      struct model_reading *reading, struct outlook outlook);
/* At the end of a process. One that keeps a good part of its heap was not tearing it down. */
void footprints_end(struct model_process *process);
