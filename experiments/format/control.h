/* State that `collect`, the recorded processes and readers share through mapped files. It needs
 * neither a descriptor nor disk space to update, so it holds what must be said after a fault.
 * Members that change are accessed atomically. Times are absolute, on the packet clock. */
#pragma once

#include "experiments/format/clock.h"

#include <stdbool.h>
#include <stdint.h>

#define EXP_TREE_MAGIC UINT32_C(0x52544c48)    /* "HLTR" */
#define EXP_CONTROL_MAGIC UINT32_C(0x54434c48) /* "HLCT" */

enum exp_stop_reason {
    EXP_STOP_NONE,
    EXP_STOP_DURATION,   /* -t */
    EXP_STOP_SIZE_LIMIT, /* -L */
    EXP_STOP_REQUESTED,  /* collector_terminate_expt */
    EXP_STOP_ERROR,      /* `error` says which: ENOSPC, EFBIG, EACCES... */
    EXP_STOP_DETACHED,   /* `collect -P` was told to end */
    EXP_STOP_ABANDONED,  /* `collect -P` was killed */
};

/* Once there is a reason, packets later than `time` do not count. Whoever sets `reason` first then
 * sets the rest. The tree's `time` starts as the end of the span of -t. */
struct exp_stop {
    uint32_t reason;
    uint32_t error;
    uint64_t time;
};

/* The earliest time wins: whoever stops has lost what comes after its own. */
static inline void exp_stop_set(struct exp_stop *stop, enum exp_stop_reason reason, int error,
                                uint64_t time)
{
    uint32_t none = EXP_STOP_NONE;
    if (__atomic_compare_exchange_n(&stop->reason, &none, reason, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST))
        stop->error = (uint32_t)error;
    uint64_t earlier = 0;
    while (!__atomic_compare_exchange_n(&stop->time, &earlier, time, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST) &&
           earlier > time)
        ;
}

/* The process that writes a `tree` or `control` file, so that others can tell whether it is still
 * there where its lock does not show that. What is not known is 0: in older experiments, all. */
struct exp_author {
    uint64_t boot;    /* the start of the kernel's boot_id */
    uint64_t birth;   /* `starttime` of /proc/PID/stat */
    uint64_t address; /* of its mapping of `control` */
    uint64_t inode;   /* of this file: a copy has another */
    uint32_t device;
    uint32_t pid;
    /* Inode numbers. Every process of a run is in the run's PID namespace or in one below it. */
    uint32_t pid_namespace, run_namespace, time_namespace;
    uint8_t keeps_lock;    /* the lock lasts for as long as it can write */
    uint8_t is_on_network; /* other machines may see the file */
    uint8_t is_replaced;   /* another image has its pid now */
    uint8_t is_gone;       /* set by itself, or by whoever has made sure */
};
_Static_assert(sizeof(struct exp_author) == 56, "on-disk size");

/* `tree`: one per experiment, made by `collect`, which holds a write lock (F_OFD_SETLK) on it. */
struct exp_tree {
    uint32_t magic;
    uint32_t founder_claimed; /* the first process to set it records into the top directory */
    struct exp_clock clock;
    uint64_t start_time; /* every log's `run` time */
    uint64_t start_unix_seconds;
    uint64_t size_limit; /* bytes; 0 for none */
    uint64_t size_used;  /* writers add what they reserve; the packer corrects it */
    struct exp_stop stop;
    uint32_t doorbell;   /* a futex: raised and woken when `collect` has work to do */
    uint32_t supervised; /* `collect` is listening, unless it was killed */
    uint32_t unfollowed; /* processes left out by -F */
    uint32_t failed;     /* processes that could not create their sub-experiment */
    uint32_t failed_error;
    uint16_t heartbeat; /* when `collect` was last at work; see scan.h */
    uint16_t rounds;    /* how often it has begun to look for requests */
    struct exp_author author;
    /* Then two strings, each ended by NUL: the parameters, and our part of LD_PRELOAD. */
    char text[];
};
_Static_assert(sizeof(struct exp_tree) == 152, "on-disk size");

/* `settings`: what a new image goes by. It is apart from `tree`, to which a process that has given
 * up its privileges can still write. */
struct exp_settings {
    uint32_t folder_mode;
    uint32_t is_rank; /* an MPI launcher has started `collect` */
    char text[];      /* as in `tree` */
};

enum exp_end {
    EXP_END_UNKNOWN, /* still running, or killed unseen */
    EXP_END_EXIT,    /* end_status is the exit status */
    EXP_END_EXEC,
    EXP_END_SIGNAL, /* end_status is the signal */
};

/* What a process is about to do. A forked child has `tree` mapped; a new image must open it. */
enum exp_need { EXP_NEED_NONE, EXP_NEED_FORK, EXP_NEED_EXEC, EXP_NEED_COUNT };

/* `control`: one per process image, followed by its author and its request for a snapshot. The
 * image holds a read lock (F_OFD_SETLK) on it through its mapping, where the file system lets it.
 */
struct exp_control {
    uint32_t magic;
    uint32_t pid;
    uint64_t start_time;
    uint64_t end_time; /* exit handlers may record a little longer; 0 if it is not known */
    uint32_t end;      /* enum exp_end; `collect` fills it in for the process it waits for */
    uint32_t end_status;
    struct exp_stop stop; /* of this process alone */
    uint64_t lost_events;
    /* Bytes in use; the files may be longer. */
    uint64_t heap_size;
    uint64_t frame_size;
    uint64_t log_size;
    uint64_t map_size;
    uint64_t last_chunk_id;
    uint32_t exec_count; /* numbers the `_xN` steps */
    uint32_t packing;    /* set by `collect` while it hands chunks back */
    /* A process that wants a memory reading raises the first, rings the doorbell and waits briefly
     * on the second, a futex, which `collect` sets to the first. */
    uint32_t readings_requested;
    uint32_t readings_served;
    uint32_t paused; /* the next image starts as this one was */
    /* A futex, and an enum exp_need: set by a process that has become another user, and cleared by
     * `collect` once it has let that user in, or cannot. */
    uint32_t need;
    uint64_t packed_size; /* of `heaptrace.packed` once all is packed; else 0 */
};
_Static_assert(sizeof(struct exp_control) == 128, "on-disk size");

/* Both files end in zeros up to a multiple of this. btrfs keeps a shorter file among its own
 * records, and then needs new space for a write to it even with copying off. */
#define EXP_STATE_FILE_SIZE 4096

/* For a mapped `control`. */
static inline struct exp_author *exp_control_author(struct exp_control *control)
{
    return (struct exp_author *)(control + 1);
}
