/* What replaying experiments (replay.h) has found, for every kind of memory at once. Its size
 * grows with stacks, threads and processes, never with events. It may be read between the steps
 * of a replay. Times are nanoseconds since the start of their experiment. */
#pragma once

#include "analyzer/model/account.h"
#include "analyzer/model/attachment.h"
#include "analyzer/model/gaps.h"
#include "analyzer/model/outside_heap.h"
#include "analyzer/model/pointer_graph.h"
#include "analyzer/model/selection.h"
#include "analyzer/model/trend_list.h"
#include "analyzer/model/wrong_free.h"
#include "experiments/base/dense_map.h"
#include "experiments/format/layout.h"
#include "experiments/read/memory_readings.h"

/* Lost blocks that nothing points to, with all that hangs from them, whoever allocated that. */
struct lost_structures {
    uint64_t bytes, blocks;
    uint64_t hanging_bytes, hanging_blocks; /* a part of those */
    bool precede_exit;                      /* some were found at a marker */
};

static inline void lost_structures_add(struct lost_structures *sum, enum reach reach, uint64_t size,
                                       bool precedes_exit)
{
    sum->bytes += size;
    sum->blocks++;
    sum->precede_exit |= precedes_exit;
    sum->hanging_bytes += reach == REACH_LOST ? 0 : size;
    sum->hanging_blocks += reach != REACH_LOST;
}

/* What most sites have none of. A program may have millions of sites, so this is kept apart. */
struct site_extras {
    struct classes classes;
    /* Parts of what has leaked: by unfinished processes, and by brief ones. */
    struct amount still_live, left_by_brief;
    /* What scripts had at their shutdown, less what they have leaked; the second for brief ones. */
    struct amount torn_down[2];
    uint64_t teardown_frees, by_launchers; /* in units of 1 / ONE_BLOCK; the latter allocations */
    struct lost_structures heads;
};

/* Where blocks come from: a stack, for one kind of memory. */
struct site {
    struct account account;
    uint32_t stack;
    uint32_t last_trend; /* 1 + its index in `trends`, or 0 */
    uint32_t extras;     /* in `site_extras`; the first is all zero */
    uint8_t kind;
    bool file_backed;
    bool rose_gradually : 1, rose_late : 1, lacks_history : 1; /* in some process */
    bool is_uncollected : 1;    /* no collection has looked at most of what is live */
    bool lacks_collections : 1; /* and none has looked at half of its process's work */
};

/* What a thread allocated of one kind, whoever freed it. */
struct model_thread {
    struct account account;
    struct classes classes;
    uint32_t process; /* in `processes` */
    uint32_t id;
    uint64_t others;  /* that it stands for: live statistics have one for all */
    const char *name; /* once its process has ended; or NULL */
    uint8_t kind;
};

struct level {
    uint64_t live, peak;
    uint64_t peak_time;
};

/* Returns whether this is a new peak. */
static inline bool level_raise(struct level *level, uint64_t bytes, uint64_t time)
{
    level->live += bytes;
    if (level->live <= level->peak)
        return false;
    level->peak = level->live;
    level->peak_time = time;
    return true;
}

/* A process's resident size, without the profiler, and the blocks and mappings live then. */
struct footprint {
    uint64_t time, resident, live, mapped;
    uint64_t excused; /* a part of `resident`: shared memory, code, and what was there before an
                         attach */
    bool in_teardown; /* the process was freeing its heap in order to exit */
    bool is_bygone;   /* it has ended while others run on, or early in the run, as launchers do */
};

/* Negative where live blocks were never touched. */
static inline double footprint_gap(struct footprint footprint)
{
    return (double)footprint.resident - (double)footprint.live;
}

/* The process is much bigger than its heap, and not just on its way out. */
static inline bool footprint_is_notable(struct footprint footprint)
{
    uint64_t own = footprint.resident - footprint.excused;
    return own / 2 > footprint.live && own - footprint.live > 16 << 20 && !footprint.in_teardown;
}

static inline bool footprint_tells_more(struct footprint a, struct footprint b)
{
    if (footprint_is_notable(a) != footprint_is_notable(b))
        return footprint_is_notable(a);
    if (!footprint_is_notable(a) && a.is_bygone != b.is_bygone)
        return b.is_bygone;
    return footprint_gap(a) > footprint_gap(b);
}

struct model_process {
    uint32_t experiment; /* in `experiments` */
    uint32_t pid, parent_pid;
    char *lineage, *command;
    uint64_t start_time, end_time;
    bool running;
    bool began_in_mid_life; /* it has blocks from before an attach */
    bool is_detached;       /* it went on after an attached recording */
    enum exp_end end;
    int end_status;                      /* -1 if it was not recorded */
    struct level levels[EXP_KIND_COUNT]; /* of its own blocks, and those that have passed to it */
    uint64_t passed_bytes;               /* that part of its malloc level */
    uint64_t inherited_bytes;            /* of the malloc blocks that it has copies of */
    bool is_brief;                       /* it has ended after a moment, in a much longer run */
    bool is_unfinished;     /* the replay or the recording ended before it, or its heirs, did */
    bool is_launcher;       /* a shell or a small tool in front of the program */
    bool has_shut_down;     /* what it has kept is what it had at its marker `shutdown` */
    struct work_axis *axes; /* if it has trends */
    bool hidden;            /* by the selection */
    uint64_t generation;    /* its runtime's collections so far, if it reports them */
    struct footprint widest_gap; /* see model_reading */
    struct outside_heap outside; /* at the reading that showed most */
    uint64_t highest_resident;   /* by any reading, with the profiler's part */
    struct process_scan scan;    /* these two once it has ended */
    enum gap gap_in_frees;
};

/* Its malloc blocks, with all that it has inherited. */
static inline uint64_t process_held_bytes(const struct model_process *process)
{
    return process->levels[EXP_KIND_MALLOC].live - process->passed_bytes + process->inherited_bytes;
}

struct model_marker {
    uint64_t time;
    uint32_t pid;
    const char *label; /* may be empty */
};

/* What --from, and --to or --at, stand for in one experiment. Both ends belong to it. */
struct window {
    uint64_t from, to; /* or EXP_TIME_NEVER */
    /* If not 0, it ends with the very event that takes this kind to this peak. */
    uint64_t peak_bytes;
    enum exp_kind peak_kind;
};

struct model_experiment {
    char *path;
    int rank;           /* or EXP_NO_RANK */
    uint64_t duration;  /* up to the end of the window */
    uint64_t unix_time; /* of its start, in seconds; or 0 */
    struct window window;
    enum attachment attachment;
    bool has_notes;               /* of the levels of live statistics */
    bool cut;                     /* the window ended before the recording */
    struct model_marker *markers; /* in time order */
    size_t marker_count;
    struct level levels[EXP_KIND_COUNT]; /* of all its processes together */
};

/* Of the estimates in a sampled experiment; 0 where all is exact. */
struct variances {
    double allocs, bytes, live, leaked, at_peak, earlier_peaks;
    double unfinished; /* a part of `leaked` */
};

static inline void variances_add_leak(struct variances *variances, double part, bool is_unfinished)
{
    variances->leaked += part;
    variances->unfinished += is_unfinished ? part : 0;
}

#define ENTRY_POINT_LIMIT 256

/* All that is counted once per kind. */
struct ledger {
    uint64_t epoch; /* for the accounts of this kind */
    uint64_t calls[ENTRY_POINT_LIMIT], failed_calls[ENTRY_POINT_LIMIT];
    uint64_t unknown_frees;
    uint64_t unexpected_frees; /* those that no fork, pause, filter or sampling explains */
    uint64_t earlier_frees;    /* of blocks from before an attach; they are not among the unknown */
    uint64_t doubly_allocated;
    uint64_t blocks_by_reach[REACH_COUNT]; /* of those that have leaked */
    struct variances variances;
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
    bool is_mapping;
    enum reach reach;    /* of a block that leaks */
    uint64_t epoch;      /* for accounts of the listener's own */
    struct amount clock; /* all that its process has allocated of this kind, selected or not */
    /* Under `tags_blocks`, and not for mappings: a number that one listener may set when a block
     * arrives, and finds again when it leaves. That spares it a table by address of its own. */
    uint32_t *tag;
};

struct member;

/* A reading of resident memory, at its place among the events. */
struct model_reading {
    uint32_t process;
    uint64_t time;
    uint64_t resident; /* without the profiler's part */
    /* It is now its process's `widest_gap`: so far it most exceeds the live malloc blocks or,
     * under --at, it is the last before that moment. */
    bool is_telling;
    bool is_outgrown; /* the process will be clearly larger at a later reading */
    const struct exp_memory_reading *source;
    const struct member *member; /* has its blocks */
};

/* A single live block. */
struct model_block {
    uint64_t address, size;
    uint64_t time; /* of its allocation */
    uint32_t site, process;
};

typedef void block_visitor(void *context, const struct model_block *block);

/* What live statistics have in place of events: a change in a site's malloc figures. */
struct model_restatement {
    uint32_t site;
    uint64_t time;
    int64_t live_bytes;
    struct amount allocated;
    bool is_leaving;           /* its process has ended */
    const struct lives *lives; /* what has been added to them, or NULL */
};

/* A pointer snapshot, at its place among the events. */
struct model_scan {
    uint32_t process;
    const struct pointer_graph *graph;
    uint64_t time;    /* on the packet clock */
    bool is_baseline; /* the first since --from; its blocks have no classes, and a later one follows
                       */
    /* Of each object in the graph's layout, for the caller to free. */
    struct sym_object **(*find_symbols)(const struct model_scan *scan);
    /* The site that mapped the address; false if that was not recorded. */
    bool (*find_mapping)(const struct model_scan *scan, uint64_t address, uint32_t *site);
    void *context;
};

struct model_listener {
    /* Any may be NULL. `changed` runs after the accounts were updated. */
    void (*changed)(void *context, const struct model_event *event);
    void (*process_began)(void *context, uint32_t process, struct exp_process *source);
    void (*process_ended)(void *context, uint32_t process);
    void (*measured)(void *context, const struct model_reading *reading);
    void (*restated)(void *context, const struct model_restatement *restatement);
    void (*scanned)(void *context, const struct model_scan *scan);
    block_visitor *left; /* each block in the statistics of a process that ends */
    void *context;
};

struct model_warning {
    char *code; /* a short word for programs */
    char *text;
    bool incomplete; /* something is missing from the profile, so `check` refuses it */
    bool is_note;    /* only worth saying */
};

struct model {
    struct call_tree tree;
    struct site *sites;
    size_t site_count;
    struct site_extras *site_extras;
    size_t site_extras_count;
    struct model_thread *threads;
    size_t thread_count;
    struct model_process *processes;
    size_t process_count;
    struct model_experiment *experiments;
    size_t experiment_count;
    struct trend_list trends;
    struct ledger ledgers[EXP_KIND_COUNT];
    size_t brief_leakers, launcher_count, shutdown_count; /* processes */
    bool has_unfinished;                                  /* processes */
    uint64_t event_count;
    uint64_t sample_bytes; /* the largest mean of any process; 0 if none was sampled */
    bool stopped;          /* some recording was cut off: "leaked" means "live at stop" */
    bool running;          /* some process still runs */
    bool followed;         /* and more of its events will come: see follower.h */
    bool behind;           /* see replay_advance */
    bool has_jvm;          /* whose objects are recorded */
    bool from_statistics;  /* `--live -H off`: there are no events, and no peak by site */
    bool has_classes;      /* a pointer snapshot has given them to some process's malloc blocks */
    struct wrong_free *wrong_frees;
    size_t wrong_free_count;
    const char *own_operators; /* a binary whose own operator new or delete excused a mismatch */
    /* Set before the replay, to save or to spend time. */
    bool ignores_snapshots, judges_every_free;
    struct model_warning *warnings;
    size_t warning_count;
    struct model_listener *listeners;
    size_t listener_count;
    bool tells_changes; /* some listener has `changed` or `restated` */
    bool tags_blocks[EXP_KIND_COUNT];
    const struct selection *selection; /* never NULL */
    struct amount *suppressed;         /* by rule, then by kind */

    struct dense_map site_numbers[EXP_KIND_COUNT][2]; /* by stack; the second if file-backed */
    struct id_map selected_frames, suppressed_frames;
    struct string_set warning_texts, wrong_free_keys;
};

struct model *model_create(void);
void model_destroy(struct model *model);

/* Both before the replay. The selection must outlast the model. */
void model_select(struct model *model, const struct selection *selection);
void model_listen(struct model *model, struct model_listener listener);

#define MODEL_NOTIFY(model, hook, ...)                                        \
    for (size_t listener = 0; listener < (model)->listener_count; listener++) \
        if ((model)->listeners[listener].hook)                                \
    (model)->listeners[listener].hook((model)->listeners[listener].context, __VA_ARGS__)

/* Whether a window ended before its recording did: "leaked" means "live then". */
bool model_is_cut(const struct model *model);

/* That of the first experiment that has one. */
enum attachment model_attachment(const struct model *model);

/* Of any selected process; 0 if there is no reading. */
uint64_t model_highest_resident(const struct model *model);

/* False for live statistics without notes of their levels. */
bool model_has_history(const struct model *model);

/* The last image of an experiment's first process, if it has exited or was killed; or NULL. */
const struct model_process *model_program_end(const struct model *model, size_t experiment);
/* The same, if it was killed. */
const struct model_process *model_killed_program(const struct model *model, size_t experiment);

/* The kind that a user who names none most likely means. Before any event it goes by the logs. */
enum exp_kind model_usual_kind(const struct model *model);

/* Finds or adds it. */
uint32_t model_site(struct model *model, uint32_t stack, enum exp_kind kind, bool file_backed);
/* To change them. Valid until the next call. */
struct site_extras *model_site_extras(struct model *model, uint32_t site);

static inline const struct site_extras *site_extras(const struct model *model,
                                                    const struct site *site)
{
    return &model->site_extras[site->extras];
}

static inline bool site_is_launchers(const struct model *model, const struct site *site)
{
    uint64_t allocated = site_extras(model, site)->by_launchers;
    return allocated && allocated == (uint64_t)site->account.allocated.blocks;
}

struct figures model_site_figures(const struct model *model, const struct site *site);
struct figures model_thread_figures(const struct model *model, const struct model_thread *thread);
struct figures model_account_figures(const struct model *model, const struct account *account,
                                     const struct classes *classes, enum exp_kind kind);
/* The sum of the sites' figures, so that all views agree. */
struct figures model_totals(const struct model *model, enum exp_kind kind);

/* 1 + the number of the rule that takes this site's leaks, or 0. */
size_t model_suppressing_rule(struct model *model, uint32_t site);

/* For what the process allocated, and nobody freed. Gives CHANGE_DROPPED if it is suppressed, and
 * else CHANGE_LEAKED. The caller debits the accounts. */
enum model_change model_book_leak(struct model *model, uint32_t site, struct amount amount,
                                  uint32_t process, bool is_unfinished);
/* For what the process had at its shutdown. */
void model_book_kept(struct model *model, uint32_t site, struct amount amount, uint32_t process);
/* Whether what is kept goes by the shutdown of scripts. While some run, it is what is live. */
bool model_has_shutdown(const struct model *model);
/* Whether it is one of many brief processes, whose leaks are shown as one. */
bool model_is_helper(const struct model *model, uint32_t process);

void model_add_trend(struct model *model, const struct trend *trend);
/* Keeps the first `count`. */
void model_take_back_trends(struct model *model, size_t count);

/* Counts one more, with those like it. */
void model_add_wrong_free(struct model *model, const struct wrong_free *wrong);
uint64_t model_wrong_frees(const struct model *model);

void model_warn(struct model *model, const char *code, bool incomplete, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

bool model_has_warning(const struct model *model, const char *code);
void model_note(struct model *model, const char *code, const char *text);
/* Keeps the first `count`. */
void model_take_back_warnings(struct model *model, size_t count);

uint64_t ledger_failed_calls(const struct ledger *ledger);

extern const char *const kind_names[EXP_KIND_COUNT];
/* NULL for a number that this version does not know. */
const char *entry_point_name(unsigned entry);
