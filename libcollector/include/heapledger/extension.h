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

/* A thread's place in the chunked data file. One module may claim that file. */
struct heapledger_lane {
    const void *guard; /* the frame of the hook in progress, or NULL */
    char *cursor;
    char *limit;    /* a cursor below it leaves HEAPLEDGER_LANE_ROOM */
    uint64_t epoch; /* the process's, when the rest was brought up to date */
    uint64_t tick_scale, tick_offset;
    uint32_t thread;
    uint32_t paused; /* acquisitions are not to be recorded */
    uint64_t *pending_time;
    struct heapledger_lane *home; /* the thread's first lane; a signal handler may get another */
    /* Set by a hook around a real call that is no allocator's, and cleared before the guard is:
     * calls made meanwhile are events of their own. */
    uint32_t admits_nested;
};

struct heapledger_process {
    uint64_t epoch;
    /* A lane since whose choice no other has read the clock, so that it needs no fence. There is
     * one only where a tick is shorter than a nanosecond. */
    struct heapledger_lane *solo;
};

enum heapledger_nesting {
    HEAPLEDGER_SKIP_NESTED,  /* a call made on behalf of another hook counts as part of it */
    HEAPLEDGER_RECORD_NESTED /* it is an event of its own */
};

enum heapledger_owner {
    HEAPLEDGER_PROGRAMS,      /* as all mappings are at first; also for what is to be unmapped */
    HEAPLEDGER_ALLOCATORS,    /* old pointers lie around in it, and keep no block reachable */
    HEAPLEDGER_PROGRAMS_BREAK /* a part of the heap segment, which is otherwise the allocator's */
};

/* Gives the stack to record in place of `stack`, whose first frame is `first`. It runs before
 * the real call, and must preserve errno. It is not run for a call made during another hook. 0
 * leaves the block or mapping unrecorded. */
typedef uint64_t heapledger_stack_hook(struct heapledger_lane *lane, uint64_t first,
                                       uint64_t stack);

struct link_map;

struct heapledger_extension {
    uint32_t version;

    /* The fast path. `frame` is __builtin_frame_address(0) of the hook. */

    /* Starts the collector, if a hook runs before its constructor. */
    void (*start)(void);
    /* Makes the module's data file the chunked one. NULL if another module has it. */
    struct heapledger_process *(*claim_lanes)(CollectorModule module);
    /* Returns a lane with room and its guard set, or NULL if the call is not to be recorded. The
     * hook clears the guard. It may enter by itself: if the guard is clear it sets it, and
     * goes on if then the epochs are equal and the cursor is below the limit. */
    struct heapledger_lane *(*enter)(const void *frame, enum heapledger_nesting nesting);
    /* The stack of the hook's caller, under the named frame `first`, after the stack hooks. */
    uint64_t (*stack)(struct heapledger_lane *lane, const void *frame, uint64_t first);
    /* Call it when the loader frees memory: it may have unloaded code. */
    void (*check_unloads)(void);

    /* Frames and stacks. A stack's id lasts until the process forks, a named frame for ever. */

    /* The same arguments give the same frame; 0 when out of memory. It takes a lock, so keep the
     * result. `file` may be NULL. */
    uint64_t (*name_frame)(const char *name, const char *role, const char *file, uint32_t line);
    /* 0 if the frame is not a named one. */
    int (*describe_frame)(uint64_t frame, const char **name, const char **file, uint32_t *line);
    /* The id of these frames, innermost first. Quick when it has seen them before. */
    uint64_t (*intern_stack)(const uint64_t *frames, size_t count);
    /* The native frames, after `first`, of the lane's latest call of `stack`; valid while the guard
     * is held. */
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
    /* For the report: what is missing from the profile, and what is merely worth saying. */
    void (*warn)(const char *code, const char *text);
    void (*note)(const char *code, const char *text);
    /* Between these the thread's acquisitions are not recorded. They nest. */
    void (*suspend_thread)(void);
    void (*resume_thread)(void);
    /* From initInterface only. It runs at every marker, maybe in a signal handler. 0 on success. */
    int (*add_marker_hook)(void (*hook)(const char *label));
    /* Zeroed pages that count as the profiler's own, or NULL. */
    void *(*map_memory)(size_t size);
    void (*unmap_memory)(void *start, size_t size);
    /* The process's one slow lock, with all signals blocked. Call nothing of the above, and
     * nothing that can wait, while holding it. */
    uint64_t (*lock)(void);
    void (*unlock)(uint64_t signal_mask);
    /* From initInterface only. It runs before a change of user or root directory, which may put
     * the experiment's path out of reach. 0 on success. */
    int (*add_confinement_hook)(void (*hook)(void));
    /* How many frames a stack keeps. A deeper one keeps a quarter of them from its outer end. */
    size_t (*depth)(void);
    /* Runs a task that opens a file and returns an errno value; after EMFILE, again with a
     * descriptor table of its own. The task must not take the lock. */
    int (*run_with_descriptor)(int (*task)(void));
    /* From initInterface only. It runs, with the lock held, in a child that a signal handler has
     * forked during a hook, before that hook goes on. 0 on success. */
    int (*add_fork_hook)(void (*hook)(void));

    /* From version 2 on. */

    /* A path to the directory of openExperiment that leads nowhere once the experiment has been
     * removed, even if another has its name by then. Use it for files of the module's own. */
    const char *(*anchored_directory)(void);
    /* Where the time stands after which no event of any process counts; 0 while there is none. */
    const uint64_t *(*cutoff_time)(void);
    /* Says whose memory this is, for pointer snapshots. The collector need not have started. */
    void (*note_owner)(const void *start, size_t size, enum heapledger_owner owner);
    /* From initInterface only. It runs for each library that dlopen adds, before the library's
     * constructors and under the loader's lock. 0 on success. */
    int (*add_load_hook)(void (*hook)(const struct link_map *library));
};

/* Its address is NULL in another collector. */
extern HEAPLEDGER_EXPORT __attribute__((weak))
const struct heapledger_extension __collector_extension;

#ifdef __cplusplus
}
#endif
#endif
