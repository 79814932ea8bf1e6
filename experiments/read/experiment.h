/* An experiment directory, opened for reading: its processes and what their logs say.
 * Packets come from cursor.h and stacks from stacks.h. Times are absolute, on the packet clock. */
#pragma once

#include "experiments/base/string_set.h"
#include "experiments/format/control.h"
#include "experiments/read/packet_layout.h"
#include "experiments/read/xml.h"

#define EXP_TIME_NEVER UINT64_MAX
#define EXP_NO_RANK (-1)

/* One process image. */
struct exp_process {
    struct experiment *experiment;
    size_t index; /* in experiment->processes */
    char *directory;
    char *lineage; /* "" for the first process */

    /* Every element of log.xml but those that describe packets or name threads. */
    struct exp_element **log;
    size_t log_count;
    struct exp_data_file *data_files;
    size_t data_file_count;
    uint64_t log_offset;
    struct id_map thread_names; /* thread id -> 1 + the name's number in `names` */
    struct string_set names;

    uint32_t format_version; /* 0: written by gprofng's collector */
    uint32_t pid, parent_pid;
    const char *command; /* never NULL */
    uint64_t run_time;   /* what the times in its XML files count from */
    uint64_t sample_bytes;

    /* Without a `control` file, the start and the end are filled in from the log. */
    struct exp_control control;
    bool has_control;
    bool has_started;     /* its log has the `run` event */
    bool running;         /* it could still write at the last refresh */
    bool is_out_of_sight; /* it ran where we cannot tell whether it still does */
    struct exp_stop stop; /* its own or the tree's, whichever came first */
};

struct experiment {
    char *path;
    int rank;                       /* of an MPI job, or EXP_NO_RANK */
    struct exp_process **processes; /* the first process first; a refresh only appends */
    size_t process_count;
    struct exp_tree *tree;      /* without its text; NULL if there is none */
    char *library_folder;       /* where the profiler's libraries lay, with a last slash; or NULL */
    bool is_supervised;         /* `collect` still ran at the last refresh */
    bool running;               /* still being recorded at the last refresh */
    uint64_t refresh_time;      /* the clock just before that refresh, if running */
    struct string_set lineages; /* numbered like `processes` */
    struct string_set damage;   /* a sentence for each thing that readers had to skip */
};

/* The experiments that `path` stands for: the ranks of an MPI job in order, or else itself. */
void exp_expand_path(const char *path, struct string_list *paths);

/* NULL on failure. */
struct experiment *exp_open(const char *path, struct exp_error *error);
void exp_close(struct experiment *experiment);
/* Takes in new processes, log elements and states. A cursor does this for its experiment. */
bool exp_refresh(struct experiment *experiment, struct exp_error *error);

void exp_note_damage(struct experiment *experiment, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The value from the first such element of the log that has the attribute, or NULL. */
const char *exp_log_attribute(const struct exp_process *process, const char *element,
                              const char *attribute);
/* The next `event` of this kind from `*position` on, which starts at 0; NULL after the last. */
const struct exp_element *exp_log_next_event(const struct exp_process *process, const char *kind,
                                             size_t *position);
/* The value of a key of `params`, for the caller to free; NULL if absent. */
char *exp_parameter(const struct exp_process *process, const char *key);
/* The thread's last known name, which may be any bytes and lasts as long as the process. NULL for
 * one that has kept the name that its process started with, and in older experiments. */
const char *exp_thread_name(const struct exp_process *process, uint32_t thread);
/* NULL if the log describes no such data file. */
const struct exp_data_file *exp_find_data_file(const struct exp_process *process, const char *name);
