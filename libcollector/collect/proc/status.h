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
/* The bytes in `12 kB`. */
uint64_t proc_kibibytes(const char *text);

/* Calls `visit` with each number in a folder such as `task`. False if it cannot be listed. */
bool proc_each_number(uint32_t id, const char *folder,
                      void (*visit)(void *context, uint32_t number), void *context);

/* A number in `stat`; 0 if it cannot be read. */
uint64_t proc_stat_field(uint32_t id, enum stat_field field);

enum { PROC_MOST_NAMESPACES = 33 };

struct proc_status {
    bool is_alive, is_asleep, is_stopped, has_shadow_stack;
    uint32_t process, tracer; /* the second may be 0 */
    uint32_t seccomp, filter_count;
    uint32_t user, group;                         /* the effective ones */
    uint32_t ids[PROC_MOST_NAMESPACES], id_count; /* in each PID namespace, from ours down */
    uint32_t own_id;                              /* the last of them */
    uint32_t descriptor_table;                    /* its present size */
    uint64_t switches;                            /* how often it has left the processor */
    uint64_t peak_resident, private_bytes;
};

/* All zero if it cannot be read. */
struct proc_status proc_status(uint32_t id);

/* The oldest that its first thread has started; 0 if there is none, or the kernel does not say. */
uint32_t proc_first_child(uint32_t pid);

/* The soft one; 0 if it cannot be read. */
uint64_t proc_descriptor_limit(uint32_t id);

struct proc_call {
    long number;
    uint64_t arguments[6], sp, pc;
};

/* False unless the thread is at rest in a system call. */
bool proc_call_of(uint32_t id, struct proc_call *call);
