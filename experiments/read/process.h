/* One process's log and control file. */
#pragma once

#include "experiments/base/string_set.h"
#include "experiments/format/control.h"
#include "experiments/read/packet_layout.h"
#include "experiments/read/presence.h"
#include "experiments/read/xml.h"

#define EXP_TIME_NEVER UINT64_MAX

/* One process image. */
struct exp_process {
    struct experiment *experiment;
    struct string_set *damage; /* the experiment's */
    size_t index;              /* in experiment->processes */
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
    uint64_t highest_resident; /* by its own word at its exit or exec; else 0 */

    /* Without a `control` file, the start and the end are filled in from the log. */
    struct exp_control control;
    bool has_control;
    bool has_started;     /* its log has the `run` event */
    bool running;         /* it could still write at the last refresh */
    bool is_out_of_sight; /* it ran where we cannot tell whether it still does */
    struct exp_generated_code *code_for_children; /* read once a forked child needs it */
    struct exp_stop stop;                         /* its own or the tree's, whichever came first */
};

/* Also of a descendant that was opened on its own; that one ends in the folder's suffix. */
const char *exp_whole_lineage(const struct exp_process *process);
/* The value from the first such element of the log that has the attribute, or NULL. */
const char *exp_log_attribute(const struct exp_process *process, const char *element,
                              const char *attribute);
/* The next `event` of this kind from `*position` on, which starts at 0; NULL after the last. */
const struct exp_element *exp_log_next_event(const struct exp_process *process, const char *kind,
                                             size_t *position);
/* The value of a key of `params`, for the caller to free; NULL if absent. */
char *exp_parameter(const struct exp_process *process, const char *key);
/* With any value, if that is NULL. */
bool exp_has_parameter(const struct exp_process *process, const char *key, const char *value);
/* The thread's last known name, which may be any bytes and lasts as long as the process. NULL for
 * one that has kept the name that its process started with, and in older experiments. */
const char *exp_thread_name(const struct exp_process *process, uint32_t thread);
/* NULL if the log describes no such data file. */
const struct exp_data_file *exp_find_data_file(const struct exp_process *process, const char *name);

/* The rest is for experiment.c. */

/* What a refresh has found out about the run as a whole. */
struct exp_run_state {
    const struct exp_tree *tree; /* may be NULL */
    uint64_t time;
    bool is_supervised; /* `collect` still runs */
};

/* `top` is the experiment's directory. The caller fills in the first three members. */
struct exp_process *exp_process_create(const char *top, const char *lineage);
void exp_process_destroy(struct exp_process *process);
/* Reads what is new. */
bool exp_process_refresh(struct exp_process *process, const struct exp_run_state *run,
                         struct exp_error *error);

/* Reads `tree` or `control`, whose first word is `magic`; false if there is no such file.
 * `*presence` is found out first, so the state of a writer that is gone is its last. */
bool exp_read_state(struct string_set *damage, const char *directory, const char *name,
                    uint32_t magic, void *state, size_t size, enum exp_presence *presence);
