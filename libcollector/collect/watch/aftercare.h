/* What follows the program's end. If it leaves daemons behind, a detached copy of `collect` goes on
 * looking after them, so that `collect` itself can end as the program did. */
#pragma once

#include "libcollector/collect/watch/supervisor.h"
#include "libcollector/collect/watch/watcher.h"

struct aftermath {
    struct tally tally;
    pid_t successor;   /* 0 if there is none */
    int fork_error;    /* why there is none, though one was needed */
    bool ended_others; /* we are a PID namespace's first process, whose end is that of all */
};

/* Finishes the work of both, whatever is left running. */
struct tally aftercare_finish(struct run *run, struct supervisor *supervisor,
                              struct watcher *watcher);
/* Finishes the work of both, or hands it on. Call it after supervisor_note_end. */
struct aftermath aftercare_arrange(struct run *run, struct supervisor *supervisor,
                                   struct watcher *watcher);
