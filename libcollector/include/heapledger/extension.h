/* What Heapledger's collector offers a module beyond CollectorInterface. Members are only ever
 * added, at the end, with a higher version. Unless it says otherwise, a function may be called from
 * a hook or a signal handler, and leaves errno alone. See doc/modules.md. */
#ifndef HEAPLEDGER_EXTENSION_H
#define HEAPLEDGER_EXTENSION_H

#include "module.h"

#ifdef __cplusplus
extern "C" {
#endif

#define HEAPLEDGER_EXTENSION_VERSION 2

/* Bytes that a hook may write at a lane's cursor once it has entered. */
#define HEAPLEDGER_LANE_ROOM 168

/* Where a thread writes its packets: its own chunk of a mapped data file. Only the module that has
 * called claim_lanes writes there. */
struct heapledger_lane {
    const void *guard; /* the frame of the hook in progress, or NULL */
    char *cursor;
    char *limit;    /* while the cursor is below it, HEAPLEDGER_LANE_ROOM bytes are free */
    uint64_t epoch; /* if it differs from the process's, the lane is out of date: call `enter` */
    /* The time is (ticks * tick_scale >> 32) + tick_offset. With a scale of 0, use getHiResTime. */
    uint64_t tick_scale, tick_offset;
    uint32_t thread;
    uint32_t paused; /* allocations and mappings are not to be recorded; releases still are */
    /* A hook that reads the clock before the real call, but writes its packet after it, keeps that
     * time here meanwhile. Readers then wait for the packet. Otherwise it holds 0. */
    uint64_t *pending_time;
    struct heapledger_lane *home; /* the thread's first lane; a signal handler may get another */
    /* Normally a hook that runs inside another's real call records nothing. The outer hook sets
     * this to have the inner calls recorded too, and clears it before it clears the guard. */
    uint32_t admits_nested;
};

struct heapledger_process {
    uint64_t epoch; /* rises when the lanes must be updated, as at a pause */
    /* The lane of the only thread that has read the clock lately, which can skip the fence before
     * it reads the processor's counter. Any other thread that reads the clock sets this to NULL.
     * It is always NULL unless the counter ticks more than once a nanosecond. */
    struct heapledger_lane *solo;
};

/* What `enter` does when a hook runs inside another's real call, as malloc does inside strdup. */
enum heapledger_nesting {
    HEAPLEDGER_SKIP_NESTED,  /* it returns NULL, so that only the outer call is recorded */
    HEAPLEDGER_RECORD_NESTED /* it returns another lane, so that both are */
};

/* Whose memory a range is. That decides whether the pointers in it keep blocks reachable. */
enum heapledger_owner {
    /* The program's: its pointers count. This is the default. Restore it before unmapping. */
    HEAPLEDGER_PROGRAMS,
    /* An allocator's: its free space holds stale pointers, so only those in live blocks count. */
    HEAPLEDGER_ALLOCATORS,
    /* The program has taken it with sbrk. The rest of the heap segment is the allocator's. */
    HEAPLEDGER_PROGRAMS_BREAK
};

/* Returns the stack to record in place of `stack`, or 0 to leave the block or mapping unrecorded.
 * `first` is the stack's innermost frame, which names the hooked function. The hook runs before the
 * real call, and must preserve errno. It does not run for a call that is made inside another. */
typedef uint64_t heapledger_stack_hook(struct heapledger_lane *lane, uint64_t first,
                                       uint64_t stack);

struct link_map;

struct heapledger_extension {
    uint32_t version;

    /* The fast path. `frame` is __builtin_frame_address(0) of the hook. */

    /* Starts the collector, if a hook runs before its constructor. */
    void (*start)(void);
    /* Has the lanes write into this module's data file. NULL if another module has them. */
    struct heapledger_process *(*claim_lanes)(CollectorModule module);
    /* Returns a lane with room and its guard set, or NULL if the call is not to be recorded. The
     * hook clears the guard when it is done. To save this call, a hook may keep its thread's `home`
     * lane: if the guard is clear, it sets it, and then checks that the lane's epoch is the
     * process's and the cursor is below the limit. If not, it clears the guard and calls `enter`.
     */
    struct heapledger_lane *(*enter)(const void *frame, enum heapledger_nesting nesting);
    /* The id of the stack that starts with the named frame `first` and goes on with the hook's
     * callers. The stack hooks have been applied to it. */
    uint64_t (*stack)(struct heapledger_lane *lane, const void *frame, uint64_t first);
    /* Call it when the loader frees memory: it may have unloaded code. */
    void (*check_unloads)(void);

    /* Frames and stacks. A forked child can use its parent's named frames, but not its stack ids.
     */

    /* The same arguments give the same frame; 0 when out of memory. It takes a lock, so keep the
     * result. `file` may be NULL. */
    uint64_t (*name_frame)(const char *name, const char *role, const char *file, uint32_t line);
    /* 0 if the frame is not a named one. */
    int (*describe_frame)(uint64_t frame, const char **name, const char **file, uint32_t *line);
    /* The id of these frames, innermost first. Quick when it has seen them before. */
    uint64_t (*intern_stack)(const uint64_t *frames, size_t count);
    /* The native frames that the latest call of `stack` found on this lane, without `first`. They
     * are valid until the guard is cleared. */
    const uint64_t *(*last_frames)(struct heapledger_lane *lane, size_t *count);
    /* Follows a stack's id to its frames; returns how many it stored. It needs keep_stacks. */
    size_t (*stack_frames)(uint64_t stack, uint64_t *frames, size_t capacity);
    /* Call it from initInterface to have every stack's frames kept in memory too. */
    void (*keep_stacks)(void);
    /* From initInterface or a load hook. Hooks run in the order of their addition. 0 on success. */
    int (*add_stack_hook)(heapledger_stack_hook *hook);

    /* The rest. */

    /* The decoded value of a parameter, or NULL. */
    const char *(*parameter)(const char *key);
    /* Text for the report. A warning says that the profile lacks something; a note only informs. */
    void (*warn)(const char *code, const char *text);
    void (*note)(const char *code, const char *text);
    /* Between these the thread's allocations and mappings are not recorded. They nest. */
    void (*suspend_thread)(void);
    void (*resume_thread)(void);
    /* From initInterface only. It runs at every marker, maybe in a signal handler. 0 on success. */
    int (*add_marker_hook)(void (*hook)(const char *label));
    /* Zeroed pages that count as the profiler's own, or NULL. */
    void *(*map_memory)(size_t size);
    void (*unmap_memory)(void *start, size_t size);
    /* One lock for the collector and all modules, meant for rare work. `lock` blocks all signals,
     * and returns the old mask for `unlock`. A forked child finds the lock free.
     *
     * The lock is not recursive. Its holder may call only these functions of the two tables:
     *
     *     map_memory, unmap_memory, note_owner, describe_frame, last_frames, stack_frames,
     *     parameter, depth, anchored_directory, cutoff_time, getParams, getExpDir, getHiResTime
     *
     * Any other may take the lock itself, and so may every function that is hooked, such as malloc
     * or mmap. The holder may write to a lane that it has entered before. It must not wait for
     * another thread, which may be waiting for the lock. */
    uint64_t (*lock)(void);
    void (*unlock)(uint64_t signal_mask);
    /* From initInterface only. It runs before a change of user or root directory, which may put
     * the experiment's path out of reach. 0 on success. */
    int (*add_confinement_hook)(void (*hook)(void));
    /* How many frames a stack keeps. A deeper one keeps a quarter of them from its outer end. */
    size_t (*depth)(void);
    /* Runs a task that opens and closes a file, and returns the task's result: 0 or an errno value.
     * After EMFILE it runs the task again, in a helper that has a free descriptor. The lock is then
     * held, so the task must keep to the rules of `lock`. */
    int (*run_with_descriptor)(int (*task)(void));
    /* From initInterface only. If a signal handler forks while a hook is in progress, the child
     * returns into that hook, which must not write to the parent's files. This hook runs first, so
     * that the module can let go of them. It also runs when `collect -P` detaches. The lock is
     * held, so it must keep to the rules of `lock`. 0 on success. */
    int (*add_fork_hook)(void (*hook)(void));

    /* From version 2 on. */

    /* Another path to the directory of openExperiment; use it for the module's own files. Once the
     * experiment is removed this path fails, even if a new experiment has taken the same name. */
    const char *(*anchored_directory)(void);
    /* Points to the time at which the recording ends for all processes, as set by -t. Later events
     * do not count. The value is 0 while no end is known, and may change. */
    const uint64_t *(*cutoff_time)(void);
    /* Says whose memory this is, for pointer snapshots. The collector need not have started. */
    void (*note_owner)(const void *start, size_t size, enum heapledger_owner owner);
    /* From initInterface only. It runs for each library that dlopen adds, before the library's
     * constructors and under the loader's lock. 0 on success. */
    int (*add_load_hook)(void (*hook)(const struct link_map *library));
};

/* Under another collector, such as gprofng's, the address of this table is NULL. */
extern HEAPLEDGER_EXPORT __attribute__((weak))
const struct heapledger_extension __collector_extension;

#ifdef __cplusplus
}
#endif
#endif
