/* An experiment directory, opened for reading: its processes and what their logs say.
 * Packets come from cursor.h and stacks from stacks.h. Times are absolute, on the packet clock. */
#pragma once

#include "experiments/read/damage.h"
#include "experiments/read/process.h"

#define EXP_NO_RANK (-1)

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

#define exp_note_damage(experiment, ...) exp_damage_add(&(experiment)->damage, __VA_ARGS__)
