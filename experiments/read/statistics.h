/* The statistics that a process keeps under `--live`, read from outside while it runs or after it
 * has ended. They are exact if no thread allocates during the call. doc/live.md defines them. */
#pragma once

#include "experiments/format/statistics.h"
#include "experiments/read/experiment.h"

struct exp_stats_place {
    uint64_t stack; /* for stacks.h; also names the place for as long as the process lives */
    uint64_t time;  /* of one of its allocations, for code_map.h */
    uint64_t live_blocks, live_bytes;
    uint64_t allocations, bytes;
    uint64_t frees, freed_bytes;
    struct exp_stats_lives in_time, in_bytes, in_generations;
};

struct exp_statistics {
    struct exp_stats_totals totals; /* EXP_STATS_COUNTERS names the counters */
    /* What ages count to: now, or when the recording ended. Of a process that was killed unseen,
     * the latest time at which it is known to have lived. */
    uint64_t time;
    uint64_t sample_bytes; /* for exp_stats_weigh; if not 0, the figures are estimates */
    uint64_t thread_count; /* that have allocated; under `--sample`, those that had a sample */
    uint64_t generation;
    bool has_only_times; /* of lives, as in the files of version 1 */
    uint32_t resets;
    struct exp_stats_place *places; /* most live bytes first */
    size_t place_count;
    struct string_list warnings; /* what the figures lack; show them */
};

/* Whether the process ran with `--live`, and whether that is all it recorded (`-H off`). */
bool exp_stats_is_kept(const struct exp_process *process);
bool exp_stats_is_all(const struct exp_process *process);

/* Takes a copy, in time proportional to the places. Release it, also after a failure. */
bool exp_stats_read(const struct exp_process *process, struct exp_statistics *stats,
                    struct exp_error *error);
void exp_stats_release(struct exp_statistics *stats);

/* For `collect`, which opens the file itself and looks often. Fills in the totals and, if asked,
 * the places: in no order, and with those that a reset has emptied. Release it as above. */
bool exp_stats_glance(int descriptor, bool with_places, struct exp_statistics *stats);

/* Visits the live blocks of one place, or of all if `stack` is 0, in no order. `directory` is the
 * process's. A block's age is exp_stats_age(). It reads the slots of all blocks, in constant
 * memory. */
bool exp_stats_each_block(const char *directory, uint64_t stack,
                          void (*visit)(const struct exp_stats_block *block, void *context),
                          void *context, struct exp_error *error);

/* Visits, in no order, the addresses that a forked child has freed or reallocated without having
 * allocated them: those of inherited blocks. Each comes once, with the time of its first release.
 * Under `--sample` these are the addresses of its ancestors' samples. */
bool exp_stats_each_release(const char *directory,
                            void (*visit)(uint64_t address, uint64_t time, void *context),
                            void *context, struct exp_error *error);

static inline uint64_t exp_stats_age(const struct exp_statistics *stats,
                                     const struct exp_stats_block *block)
{
    return exp_stats_not_negative(stats->time - block->time);
}
