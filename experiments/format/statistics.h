/* `live`: the statistics of one process under `--live`, which it keeps in this mapped file so that
 * others can read them while it runs. Records never move. A link is an offset in the file, 0 for
 * none, and is set once its target is complete. Times are absolute, on the packet clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define EXP_STATS_FILE "live"
#define EXP_STATS_MAGIC UINT32_C(0x564c4c48) /* "HLLV" */
#define EXP_STATS_VERSION 2
/* Version 1 had no ages in bytes or generations, so its tallies and blocks end early. */
#define EXP_STATS_FIRST_TALLY_SIZE 80
#define EXP_STATS_FIRST_BLOCK_SIZE 32

/* In the order of their numbers on disk: add at the end only. */
#define EXP_STATS_COUNTERS(X)                   \
    X(ALLOCATIONS, allocations)                 \
    X(FREES, frees)                             \
    X(BYTES_ALLOCATED, bytes_allocated)         \
    X(BYTES_FREED, bytes_freed)                 \
    X(MALLOC_CALLS, malloc_calls)               \
    X(CALLOC_CALLS, calloc_calls)               \
    X(REALLOC_CALLS, realloc_calls)             \
    X(MEMALIGN_CALLS, memalign_calls)           \
    X(STRDUP_CALLS, strdup_calls)               \
    X(FREE_CALLS, free_calls)                   \
    X(MEMALIGN_FREE_CALLS, memalign_free_calls) \
    X(SHMAT_CALLS, shmat_calls)                 \
    X(SHMDT_CALLS, shmdt_calls)                 \
    X(FAILED_CALLS, failed_calls)

enum exp_stats_counter {
#define EXP_STATS_ENUMERATOR(id, name) EXP_STATS_##id,
    EXP_STATS_COUNTERS(EXP_STATS_ENUMERATOR)
#undef EXP_STATS_ENUMERATOR
        EXP_STATS_COUNTER_COUNT
};
#define EXP_STATS_COUNTER_ROOM 20

/* A thread tells the others of its change to the level, and of what it has allocated, once that
 * exceeds this many bytes. */
#define EXP_STATS_DRIFT 16384

struct exp_stats_header {
    uint32_t magic;
    uint32_t version;
    uint32_t resets;
    uint32_t overflow_error; /* an errno value: the file could not grow, and lacks later records */
    uint64_t size;           /* bytes in use; the file may be longer */
    uint64_t accounts;       /* the newest exp_stats_account */
    uint64_t block_tables;   /* the newest exp_stats_block_table */
    uint64_t lost;           /* allocations left out for lack of memory */
    uint64_t peak;           /* the highest level that the process itself has read */
    uint64_t at_reset[EXP_STATS_COUNTER_ROOM];
    /* The rest is 0 in files of the first release. */
    uint64_t sample_bytes;   /* the mean of `--sample`; if not 0, the figures are estimates */
    uint64_t threads;        /* that have allocated */
    uint64_t release_tables; /* the newest exp_stats_release_table */
    uint64_t seen_time;      /* written by `collect`: the process was still there then */
    uint64_t generation;     /* its runtime's collections so far, if that reports them */
};
_Static_assert(sizeof(struct exp_stats_header) == 256, "on-disk size");

/* What one thread, and those that took its place, did. Only sums over all accounts mean anything,
 * since a block may be freed by another thread. */
struct exp_stats_account {
    uint64_t older;
    uint64_t tallies;       /* its present exp_stats_tally_table */
    uint64_t peak;          /* the highest level of the process that it saw */
    uint64_t segment_bytes; /* attached less detached, modulo 2^64 */
    uint64_t counters[EXP_STATS_COUNTER_ROOM];
    uint64_t samples;          /* under `--sample`, its allocations without their weights */
    uint64_t unknown_releases; /* of blocks that no table held */
    uint64_t reserved[2];
};
_Static_assert(sizeof(struct exp_stats_account) == 224, "on-disk size");

/* The lives of freed blocks, by one measure. */
struct exp_stats_lives {
    double sum; /* it would overflow an integer */
    uint64_t longest;
};

/* An account's share in one place. */
struct exp_stats_tally {
    uint32_t stack;  /* 0 while the slot is empty */
    uint32_t resets; /* the header's, when it was last written */
    uint64_t allocations, bytes;
    uint64_t frees, freed_bytes;
    struct exp_stats_lives in_time;
    uint64_t earlier_blocks, earlier_bytes; /* live at the last reset, modulo 2^64 */
    uint64_t time; /* of one of its allocations, which tells what code its addresses meant */
    struct exp_stats_lives in_bytes, in_generations;
};
_Static_assert(sizeof(struct exp_stats_tally) == 112, "on-disk size");

struct exp_stats_tally_table {
    uint64_t capacity;
    struct exp_stats_tally slots[];
};

enum exp_stats_block_flag {
    EXP_STATS_ALIGNED = 1,
    EXP_STATS_SEGMENT = 2,
    EXP_STATS_SAMPLED = 4,
    EXP_STATS_IN_SHARE = 8 /* the MPI library's */
};
#define EXP_STATS_GENERATION_SHIFT 4

struct exp_stats_block {
    uint64_t time; /* of its allocation; written last, and 0 while the slot is empty */
    uint64_t address, size;
    uint32_t stack;
    uint32_t flags;       /* and above them, the low bits of the generation at its allocation */
    uint64_t bytes_until; /* all that the process had allocated then, with this block */
};
_Static_assert(sizeof(struct exp_stats_block) == 40, "on-disk size");

struct exp_stats_block_table {
    uint64_t older;
    uint64_t capacity;
    uint64_t reserved[6];
    struct exp_stats_block slots[];
};

/* A forked child's first release of an address at which it had no block of its own. */
struct exp_stats_release_slot {
    uint64_t time; /* written last, and 0 while the slot is empty */
    uint64_t address;
};

struct exp_stats_release_table {
    uint64_t older;
    uint64_t capacity;
    uint64_t reserved[6];
    struct exp_stats_release_slot slots[];
};

/* The rest is the arithmetic that the process and outside readers share. */

struct exp_stats_weight {
    uint64_t blocks, bytes;
};

/* 1 - exp(-size / mean), in units of 2^-63. All in integers: the floating-point unit is the
 * program's, and another rounding mode would make a block weigh differently when it is freed. */
static inline uint64_t exp_stats_chance(uint64_t size, uint64_t mean)
{
    const uint64_t one = UINT64_C(1) << 63;
    if (size / 64 >= mean)
        return one;
    /* Four terms of the series are enough for a small part of the block. */
    unsigned __int128 part = ((unsigned __int128)size << 63) / mean;
    int halvings = 0;
    for (; part > one >> 8; part >>= 1)
        halvings++;
    uint64_t chance = 0;
    for (unsigned term = 4; term; term--)
        chance = (uint64_t)(part * (one - chance) >> 63) / term;
    /* One of two halves is hit with the chance 2p - p^2. */
    while (halvings--)
        chance += (uint64_t)((unsigned __int128)chance * (one - chance) >> 63);
    return chance ? chance : 1;
}

/* What a block stands for in all figures; `sample_bytes` is the header's. A sample counts 1/p
 * times. A hash of the block rounds that up or down, so that counts are whole and yet without bias.
 */
static inline struct exp_stats_weight exp_stats_weigh(const struct exp_stats_block *block,
                                                      uint64_t sample_bytes)
{
    if (!sample_bytes || !(block->flags & EXP_STATS_SAMPLED))
        return (struct exp_stats_weight){1, block->size};
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t chance = exp_stats_chance(block->size ? block->size : 1, sample_bytes);
    uint64_t hash = (block->address * odd + block->time) * odd;
    hash = (hash ^ hash >> 32) * odd;
    uint64_t dither = (uint64_t)((unsigned __int128)hash * chance >> 64);
    return (struct exp_stats_weight){
        ((UINT64_C(1) << 63) + dither) / chance,
        (uint64_t)((((unsigned __int128)block->size << 63) + chance / 2) / chance)};
}

struct exp_stats_totals {
    uint64_t level, peak;
    uint64_t peak_margin; /* how far off `peak` may be; 0 with one thread */
    uint64_t segment_bytes;
    uint64_t lost;
    uint64_t account_count;
    uint64_t counters[EXP_STATS_COUNTER_COUNT];       /* since the last reset */
    uint64_t whole_counters[EXP_STATS_COUNTER_COUNT]; /* since the start: they never fall */
    uint64_t work; /* allocations recorded since the start: under `--sample`, the samples */
    uint64_t unknown_releases;
};

static inline uint64_t exp_stats_load(const uint64_t *value)
{
    return __atomic_load_n(value, __ATOMIC_ACQUIRE);
}

static inline uint64_t exp_stats_larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* Sums read while threads run may hold a release without its allocation. */
static inline uint64_t exp_stats_not_negative(uint64_t difference)
{
    return (int64_t)difference < 0 ? 0 : difference;
}

static inline uint32_t exp_stats_generation_bits(uint64_t generation)
{
    return (uint32_t)generation << EXP_STATS_GENERATION_SHIFT;
}

static inline uint32_t exp_stats_generations_since(const struct exp_stats_block *block,
                                                   uint64_t generation)
{
    uint32_t birth = block->flags >> EXP_STATS_GENERATION_SHIFT;
    return exp_stats_generation_bits(generation - birth) >> EXP_STATS_GENERATION_SHIFT;
}

/* `totals` starts zeroed. */
static inline void exp_stats_totals_add(struct exp_stats_totals *totals,
                                        const struct exp_stats_account *account)
{
    for (int i = 0; i < EXP_STATS_COUNTER_COUNT; i++)
        totals->whole_counters[i] += exp_stats_load(&account->counters[i]);
    totals->segment_bytes += exp_stats_load(&account->segment_bytes);
    totals->peak = exp_stats_larger(totals->peak, exp_stats_load(&account->peak));
    totals->account_count++;
    totals->work += exp_stats_load(&account->samples);
    totals->unknown_releases += exp_stats_load(&account->unknown_releases);
}

static inline void exp_stats_totals_finish(struct exp_stats_totals *totals,
                                           const struct exp_stats_header *header)
{
    const uint64_t *whole = totals->whole_counters;
    for (int i = 0; i < EXP_STATS_COUNTER_COUNT; i++)
        totals->counters[i] =
            exp_stats_not_negative(whole[i] - exp_stats_load(&header->at_reset[i]));
    totals->level =
        exp_stats_not_negative(whole[EXP_STATS_BYTES_ALLOCATED] - whole[EXP_STATS_BYTES_FREED]);
    totals->segment_bytes = exp_stats_not_negative(totals->segment_bytes);
    totals->peak = exp_stats_larger(exp_stats_larger(totals->peak, totals->level),
                                    exp_stats_load(&header->peak));
    totals->peak_margin = exp_stats_not_negative(totals->account_count - 1) * EXP_STATS_DRIFT;
    totals->lost = exp_stats_load(&header->lost);
    if (!header->sample_bytes)
        totals->work = whole[EXP_STATS_ALLOCATIONS];
}

/* These two are for a sum over all accounts. */
static inline uint64_t exp_stats_blocks_of(const struct exp_stats_tally *sum)
{
    return exp_stats_not_negative(sum->earlier_blocks + sum->allocations - sum->frees);
}

static inline uint64_t exp_stats_bytes_of(const struct exp_stats_tally *sum)
{
    return exp_stats_not_negative(sum->earlier_bytes + sum->bytes - sum->freed_bytes);
}

static inline void exp_stats_lives_add(struct exp_stats_lives *sum, struct exp_stats_lives lives)
{
    sum->sum += lives.sum;
    sum->longest = exp_stats_larger(sum->longest, lives.longest);
}

/* It fits an integer, whatever a damaged file holds. */
static inline double exp_stats_mean_life(struct exp_stats_lives lives, uint64_t frees)
{
    double mean = frees ? lives.sum / (double)frees : 0;
    double longest = (double)exp_stats_not_negative(lives.longest);
    return mean >= 0 && mean < longest ? mean : longest;
}

/* True of a place that has had no block since the last reset. */
static inline bool exp_stats_is_idle(const struct exp_stats_tally *sum)
{
    return !sum->allocations && !sum->frees && !sum->earlier_blocks;
}

/* A reset reaches a tally only when it is next written or read. */
static inline struct exp_stats_tally exp_stats_tally_after(struct exp_stats_tally tally,
                                                           uint32_t resets)
{
    if (tally.resets == resets)
        return tally;
    return (struct exp_stats_tally){
        .stack = tally.stack,
        .resets = resets,
        .time = tally.time,
        .earlier_blocks = tally.earlier_blocks + tally.allocations - tally.frees,
        .earlier_bytes = tally.earlier_bytes + tally.bytes - tally.freed_bytes};
}

static inline void exp_stats_tally_add(struct exp_stats_tally *sum, struct exp_stats_tally tally,
                                       uint32_t resets)
{
    tally = exp_stats_tally_after(tally, resets);
    sum->stack = tally.stack;
    sum->time = exp_stats_larger(sum->time, tally.time);
    sum->allocations += tally.allocations;
    sum->bytes += tally.bytes;
    sum->frees += tally.frees;
    sum->freed_bytes += tally.freed_bytes;
    exp_stats_lives_add(&sum->in_time, tally.in_time);
    exp_stats_lives_add(&sum->in_bytes, tally.in_bytes);
    exp_stats_lives_add(&sum->in_generations, tally.in_generations);
    sum->earlier_blocks += tally.earlier_blocks;
    sum->earlier_bytes += tally.earlier_bytes;
}
