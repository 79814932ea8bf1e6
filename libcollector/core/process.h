/* The state of this process's recording, and the lock on its slow paths. All hook-safe. */
#pragma once

#include "experiments/base/likely.h"
#include "experiments/write/writer.h"

#include <heapledger/extension.h>
#include <limits.h>

enum process_state {
    PROCESS_NEW, /* not started yet, or just forked */
    PROCESS_STARTING,
    PROCESS_RECORDING,
    PROCESS_STOPPED, /* its files are open, but it records no more */
    PROCESS_UNRECORDED,
};

/* Of `collect -P`, to this process or to one that has started it. */
enum attachment {
    ATTACHMENT_NONE,
    ATTACHMENT_LASTS,
    ATTACHMENT_BEGINS,
    ATTACHMENT_ENDS,
    ATTACHMENT_OVER
};

/* The kernel clears this page in a child, however it was made. */
struct process_page {
    struct heapledger_process shared;
    char own_cache_line[64 - sizeof(struct heapledger_process)];
    uint32_t state;
    uint32_t lock;
};

struct process {
    struct process_page *page;
    struct exp_tree *tree; /* NULL when not run by `collect` */
    size_t tree_size;
    uint32_t *plain_binaries; /* in it */
    const char *top_directory;
    const char *anchor;       /* "" if the program was not told of it */
    const char *anchored_top; /* the way to the top directory that all file access takes */
    const char *passed_top;   /* the same for the programs that it starts */
    const char *preload;
    const char *const *arguments;
    char directory[EXP_PATH_SIZE], anchored_directory[EXP_PATH_SIZE];
    struct exp_author author;
    struct exp_writer writer;
    uint32_t folder_mode;
    long known_user[EXP_NEED_COUNT]; /* one who need not ask `collect` to be let in for that */
    uint32_t pid;
    uint32_t generation; /* differs from that of every process it was forked from */
    uint64_t last_epoch;
    bool paused;
    bool is_rank;        /* an MPI launcher has started `collect` */
    uint32_t attachment; /* enum attachment; a forked child has its parent's */
    uint32_t attachment_count;
};

extern __attribute__((visibility("hidden"))) struct process process;

static inline enum process_state process_state(void)
{
    return process.page ? __atomic_load_n(&process.page->state, __ATOMIC_ACQUIRE) : PROCESS_NEW;
}

/* Starts the collector in a new image, and again in a child. Any call may be the first to need
 * that, and it takes all layers, so it is defined above them in entry/startup.c. */
void process_start(void);

/* Returns the state that the process is then in. */
static inline enum process_state process_ensure_started(void)
{
    if (unlikely(process_state() == PROCESS_NEW))
        process_start();
    return process_state();
}

static inline uint64_t process_now(void)
{
    return exp_clock_now(&process.tree->clock);
}

/* The time as the XML files give it. */
static inline uint64_t process_elapsed(void)
{
    return process_now() - process.tree->start_time;
}

/* Whether it belongs to a run, recorded or not. */
static inline bool process_is_in_run(void)
{
    return process.tree &&
           __atomic_load_n(&process.attachment, __ATOMIC_ACQUIRE) <= ATTACHMENT_LASTS;
}

/* Whether its files are open. */
static inline bool process_has_files(void)
{
    return process_state() != PROCESS_NEW && process.writer.control &&
           __atomic_load_n(&process.attachment, __ATOMIC_ACQUIRE) != ATTACHMENT_OVER;
}

/* A vfork child runs in its parent's memory, and must not speak for it. */
bool process_is_borrowed(void);

/* Signals stay blocked while it is held, so no interrupted code can hold it. */
uint64_t process_lock(void);
void process_unlock(uint64_t signal_mask);

/* Sends every hook through lane_enter once. */
void process_announce_change(void);

/* Stops this process, or the whole tree, from recording anything after `time`. */
void process_stop(struct exp_stop *scope, enum exp_stop_reason reason, int error, uint64_t time);
/* Stops as a writer's result demands; returns whether that was success. */
bool process_wrote(int error);

/* Whether `collect` is there, and has been at work lately. */
bool process_is_heard(void);
/* Tells `collect` that it has work. */
void process_ring_doorbell(void);
/* Waits briefly for `collect` to read this process's memory. */
void process_request_reading(void);
