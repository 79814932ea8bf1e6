/* The statistics that `collect --live` keeps inside the program. Link with -lheapledger; without
 * `--live` every call returns HEAPLEDGER_INACTIVE and changes nothing. See doc/live.md.
 *
 * Structures only ever grow at the end. Pass the size of yours: no more is written, and members
 * that the profiler does not know become 0. Any thread may call; no call counts as an allocation.
 * Times are in nanoseconds. */
#ifndef HEAPLEDGER_LIVE_H
#define HEAPLEDGER_LIVE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum heapledger_status {
    HEAPLEDGER_OK = 0,
    HEAPLEDGER_INACTIVE = -1,
    HEAPLEDGER_NOT_FOUND = -2,
    HEAPLEDGER_FAILED = -3 /* errno says why */
};

enum heapledger_format { HEAPLEDGER_TEXT = 0, HEAPLEDGER_CSV = 1 };

struct heapledger_counters {
    uint64_t level;       /* bytes live now */
    uint64_t peak;        /* the high-water mark of `level` */
    uint64_t peak_margin; /* how far off `peak` may be; 0 with one thread */
    uint64_t allocations, frees;
    uint64_t bytes_allocated, bytes_freed;
    uint64_t malloc_calls, calloc_calls, realloc_calls, memalign_calls, strdup_calls;
    uint64_t free_calls;
    uint64_t memalign_free_calls; /* those of `free_calls` that freed an aligned block */
    uint64_t shmat_calls, shmdt_calls;
    uint64_t failed_calls;
    uint64_t segment_bytes; /* the part of `level` in System V segments */
    uint64_t lost;          /* allocations left out for lack of memory */
    uint64_t stopped;       /* 1 if the recording has ended, so that the figures stand still */
    uint64_t sample_bytes;  /* the mean of `--sample`; if not 0, all figures are estimates */
    uint64_t generation;    /* collections of the garbage so far; 0 unless a runtime reports them */
};

/* The figures of one stack, or of one line of a script under `--script-frames on`. */
struct heapledger_place {
    uint64_t id; /* not 0; valid in this process only */
    uint64_t live_bytes, live_blocks;
    uint64_t bytes, allocations;
    uint64_t freed_bytes, frees;
    uint64_t mean_life, longest_life;             /* of the freed blocks */
    uint64_t mean_life_bytes, longest_life_bytes; /* bytes allocated while a block lived */
    double mean_life_generations;
    uint64_t longest_life_generations;
};

struct heapledger_block {
    uint64_t address, size, age;
    uint64_t counted_blocks, counted_bytes; /* 1 and `size`; a sample stands for more */
    uint64_t age_bytes, age_generations;
};

/* 1 if this process keeps live statistics, else 0. */
int heapledger_live_is_active(void);

/* May be called from a signal handler. */
int heapledger_live_counters(struct heapledger_counters *counters, size_t size);

/* Returns how many places have allocated `min_bytes` or more, and stores up to `capacity` of them,
 * most bytes first. `size` is that of one element. */
long heapledger_live_places(uint64_t min_bytes, struct heapledger_place *places, size_t capacity,
                            size_t size);

/* One place: by its id, by a block that is live, or by name. The name is a whole location or one
 * frame's function, OBJECT+0xOFFSET or FILE:LINE; of several places, that with most bytes wins. */
int heapledger_live_place(uint64_t id, struct heapledger_place *place, size_t size);
int heapledger_live_place_of(const void *block, struct heapledger_place *place, size_t size);
int heapledger_live_find(const char *name, struct heapledger_place *place, size_t size);

/* A place's frames, innermost first, joined by " < ". Stores and returns as snprintf does. */
long heapledger_live_location(uint64_t id, char *text, size_t size);

/* Returns how many live blocks a place has, and stores up to `capacity` of them, in no order. Under
 * `--sample` these are the samples only. */
long heapledger_live_blocks(uint64_t id, struct heapledger_block *blocks, size_t capacity,
                            size_t size);

/* Sets the totals and lifetimes to 0, and the peak to the present level. Live blocks stay. */
int heapledger_live_reset(void);

/* Writes the places that have allocated `min_bytes` or more. */
int heapledger_live_dump(int descriptor, enum heapledger_format format, uint64_t min_bytes);

/* Between these the thread's allocations are not recorded. They nest. */
int heapledger_live_suspend(void);
int heapledger_live_resume(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
