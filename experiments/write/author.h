/* What identifies a process to others, as /proc tells it. Hook-safe. */
#pragma once

#include "experiments/format/control.h"

/* The calling process. What holds for the whole run is taken from `tree`, which may be NULL. */
struct exp_author exp_author_of_self(const struct exp_tree *tree);
/* Notes which file the author writes. */
void exp_author_set_file(struct exp_author *author, long file);

/* Whether both are images of one process, or the later has taken the pid of the earlier. */
static inline bool exp_authors_share_pid(const struct exp_author *a, const struct exp_author *b)
{
    return a->pid == b->pid && a->pid_namespace == b->pid_namespace;
}

struct exp_process_stat {
    char state;
    uint64_t thread_count, birth, mapped_bytes;
};

/* Reads a /proc/PID/stat. Returns an errno value. */
int exp_read_process_stat(const char *path, struct exp_process_stat *result);
/* The number of the namespace at a path such as /proc/self/ns/pid; 0 if it cannot be read. */
uint32_t exp_namespace_at(const char *path);
