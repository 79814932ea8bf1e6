/* The files of /proc, and what `status` says. A thread's id serves as well as a pid. */
#pragma once

#include "experiments/base/proc_path.h"
#include "experiments/write/proc_stat.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The way to its root directory; empty where that is ours, or cannot be told. */
struct proc_path proc_root(uint32_t id);

FILE *proc_open(uint32_t id, const char *name);
/* What follows `prefix`, or NULL if the text does not start with it. */
const char *proc_after(const char *text, const char *prefix);
/* The bytes in `12 kB`. */
uint64_t proc_kibibytes(const char *text);

/* Calls `visit` with each number in a folder such as `task`. False if it cannot be listed. */
bool proc_each_number(uint32_t id, const char *folder,
                      void (*visit)(void *context, uint32_t number), void *context);

/* A number in `stat`; 0 if it cannot be read. */
uint64_t proc_stat_field(uint32_t id, enum stat_field field);

struct proc_status {
    bool is_alive, is_asleep, is_traced, has_seccomp;
    uint32_t user;     /* the effective one */
    uint32_t own_id;   /* in its own PID namespace */
    uint64_t switches; /* how often it has left the processor */
    uint64_t peak_resident, private_bytes;
};

/* All zero if it cannot be read. */
struct proc_status proc_status(uint32_t id);
