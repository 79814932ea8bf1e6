/* What replaying experiments (replay.h) has found, for every kind of memory at once. Its size
 * grows with stacks, threads and processes, never with events. It may be read between the steps
 * of a replay. Times are nanoseconds since the start of their experiment. */
#pragma once

#include "analyzer/model/account.h"
#include "analyzer/model/call_tree.h"

/* Where blocks come from: a stack, for one kind of memory. */
struct site {
    struct account account;
    uint32_t stack;
    uint8_t kind;
    bool file_backed;
};

/* What a thread allocated of one kind, whoever freed it. */
struct model_thread {
    struct account account;
    uint32_t process; /* in `processes` */
    uint32_t id;
    uint8_t kind;
};

struct level {
    uint64_t live, peak;
    uint64_t peak_time;
};

struct model_process {
    uint32_t experiment; /* in `experiments` */
    uint32_t pid, parent_pid;
    char *lineage, *command;
    uint64_t start_time, end_time;
    bool running;
    enum exp_end end;
    int end_status;                      /* -1 if it was not recorded */
    struct level levels[EXP_KIND_COUNT]; /* of this process alone */
};

struct model_experiment {
    char *path;
    int rank; /* or EXP_NO_RANK */
    uint64_t duration;
    struct level levels[EXP_KIND_COUNT]; /* of all its processes together */
};

/* Of the estimates in a sampled experiment; 0 where all is exact. */
struct variances {
    double allocs, bytes, live, leaked, at_peak, earlier_peaks;
};

#define ENTRY_POINT_LIMIT 256

/* All that is counted once per kind. */
struct ledger {
    uint64_t epoch; /* for the accounts of this kind */
    uint64_t calls[ENTRY_POINT_LIMIT], failed_calls[ENTRY_POINT_LIMIT];
    uint64_t unknown_frees;
    uint64_t unexpected_frees; /* those that no fork, pause, filter or sampling explains */
    uint64_t doubly_allocated;
    struct variances variances;
};

enum model_change {
    CHANGE_ALLOCATED,
    CHANGE_FREED,       /* also a part of a mapping, and the old block of a realloc */
    CHANGE_OVERWRITTEN, /* its address was allocated again, or mapped over */
    CHANGE_LEAKED,      /* its process has ended, or the replay has */
};

struct model_event {
    enum model_change change;
    enum exp_kind kind;
    uint32_t site, stack, thread, process;
    uint64_t time;
    uint64_t address, size;
    /* The change to what is live: weighted if sampled, and negative unless allocated. Cutting a
     * hole in a mapping adds a block. */
    struct amount amount;
    /* The release and the allocation of one realloc or mremap both have this, and the same
     * `caller`: a thread id, with nothing of that thread and kind between them. */
    bool resizes;
    uint32_t caller;
};

struct model_observer {
    /* Either may be NULL. `changed` runs after the accounts were updated. */
    void (*changed)(void *context, const struct model_event *event);
    void (*process_began)(void *context, uint32_t process, struct exp_process *source);
    void *context;
};

struct model_warning {
    char *code; /* a short word for programs */
    char *text;
    bool incomplete; /* something is missing from the profile; otherwise it is a note */
};

struct model {
    struct call_tree tree;
    struct site *sites;
    size_t site_count;
    struct model_thread *threads;
    size_t thread_count;
    struct model_process *processes;
    size_t process_count;
    struct model_experiment *experiments;
    size_t experiment_count;
    struct ledger ledgers[EXP_KIND_COUNT];
    uint64_t event_count;
    uint64_t sample_bytes; /* the largest mean of any process; 0 if none was sampled */
    bool stopped;          /* some recording was cut off: "leaked" means "live at stop" */
    bool live;             /* some process still runs */
    struct model_warning *warnings;
    size_t warning_count;
    struct model_observer *observers;
    size_t observer_count;

    struct id_map site_numbers;
    struct string_set warning_texts;
};

struct model *model_create(void);
void model_destroy(struct model *model);

/* Before the replay. */
void model_observe(struct model *model, struct model_observer observer);

/* Finds or adds it. */
uint32_t model_site(struct model *model, uint32_t stack, enum exp_kind kind, bool file_backed);
struct figures model_site_figures(const struct model *model, const struct site *site);
struct figures model_thread_figures(const struct model *model, const struct model_thread *thread);
/* The sum of the sites' figures, so that all views agree. */
struct figures model_totals(const struct model *model, enum exp_kind kind);

void model_warn(struct model *model, const char *code, bool incomplete, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

extern const char *const kind_names[EXP_KIND_COUNT];
/* NULL for a number that this version does not know. */
const char *entry_point_name(unsigned entry);
