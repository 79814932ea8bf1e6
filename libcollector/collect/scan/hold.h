/* Keeps all threads of a process still, and outside our hooks. One thread makes all these calls,
 * and then ends: only that frees a thread which never came to a stop. */
#pragma once

#include "experiments/base/id_map.h"
#include "libcollector/collect/scan/subject.h"

enum held_state {
    THREAD_WAITS,       /* it has asked for the snapshot */
    THREAD_SLEEPS,      /* in a call that a stop would cut short, so it is only watched */
    THREAD_RUNS,        /* from here on, it is traced */
    THREAD_INTERRUPTED, /* and has not stopped yet */
    THREAD_STOPPED,
    THREAD_GONE,
};

struct held_thread {
    pid_t id;
    uint32_t own_id; /* as the process knows it */
    enum held_state state;
    int signal; /* on its way to it */
    uint64_t switches;
    uint64_t stack_start;    /* the lowest address in use */
    uint64_t thread_pointer; /* or 0 */
    uint64_t *registers;
    size_t register_count;
};

/* Start with `subject` set. */
struct hold {
    struct scan_subject *subject;
    struct held_thread *threads;
    size_t count;
    struct id_map known;
};

/* Both note a failure in the subject. */
bool hold_begin(struct hold *hold);
/* Whether no thread has run since. */
bool hold_has_lasted(struct hold *hold);

/* Also after a failure. */
void hold_end(struct hold *hold);
