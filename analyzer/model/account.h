/* The figures of a site or a thread, kept up to date at a constant cost per event. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>

/* In accounts, one block counts this much, so that a sample's weight keeps its fraction. */
#define ONE_BLOCK (INT64_C(1) << 16)

struct amount {
    int64_t blocks; /* in units of 1 / ONE_BLOCK */
    int64_t bytes;
};

/* The class of a block that was never freed. The last four are valgrind's. */
enum reach {
    REACH_UNKNOWN, /* no pointer snapshot has seen it */
    REACH_COVERED, /* lost, but it hangs from a suppressed block */
    REACH_REACHABLE,
    REACH_POSSIBLY_LOST,
    REACH_INDIRECTLY_LOST,
    REACH_LOST,
    REACH_COUNT
};

static inline bool reach_is_lost(enum reach reach)
{
    return reach >= REACH_INDIRECTLY_LOST;
}

/* Each new peak starts an epoch. An account that has not changed in the current epoch had, at the
 * peak, what it has now; one that changes first saves that. So a new peak touches no account. */
struct account {
    struct amount allocated, live, at_peak;
    uint64_t frees;
    uint64_t epoch;
    struct amount leaked;        /* by processes that have ended */
    struct amount earlier_peaks; /* of experiments that are closed */
    int16_t rounding;            /* moves the point at which a fraction of a block rounds up */
};

/* Of what an account has leaked. */
struct classes {
    uint64_t lost_blocks;
    uint64_t bytes_by_reach[REACH_COUNT]; /* 0 for REACH_UNKNOWN */
};

enum model_change {
    CHANGE_ALLOCATED,
    CHANGE_FREED,       /* also a part of a mapping, and the old block of a realloc */
    CHANGE_OVERWRITTEN, /* its address was allocated again, or mapped over */
    CHANGE_LEAKED,      /* its process has ended, or the replay has */
    CHANGE_DROPPED,     /* the same, but no leak: it is suppressed, or was gone before --at */
};

/* Named as in JSON. Tables show the first five. Users sort by those, and by the classes. */
enum metric {
    METRIC_PEAK_BYTES,
    METRIC_LEAKED_BYTES,
    METRIC_LEAKED_BLOCKS,
    METRIC_BYTES,
    METRIC_ALLOCS,
    USUAL_METRICS,
    METRIC_FREES = USUAL_METRICS,
    METRIC_PEAK_BLOCKS,
    METRIC_LIVE_BYTES,
    METRIC_LIVE_BLOCKS,
    METRIC_LASTING_BYTES,
    METRIC_LASTING_BLOCKS,
    METRIC_KEPT_BYTES,
    METRIC_KEPT_BLOCKS,
    FIRST_CLASS_METRIC,
    METRIC_LOST_BYTES = FIRST_CLASS_METRIC, /* directly and indirectly */
    METRIC_LOST_BLOCKS,
    METRIC_INDIRECTLY_LOST_BYTES,
    METRIC_POSSIBLY_LOST_BYTES,
    METRIC_REACHABLE_BYTES,
    METRIC_UNSCANNED_BYTES,
    METRIC_COUNT,
};

/* What is live is held by processes that still run. It is a part of what is leaked. So is what
 * is lasting, which sites have: without the leaks of helpers or, if some process is unfinished, of
 * any that has ended. What is kept is the same without launchers, and for a script as of its
 * shutdown: the leaks as a user means them. */
struct figures {
    union {
        struct {
            uint64_t peak_bytes, leaked_bytes, leaked_blocks, bytes, allocs;
            uint64_t frees, peak_blocks, live_bytes, live_blocks, lasting_bytes, lasting_blocks;
            uint64_t kept_bytes, kept_blocks;
            uint64_t lost_bytes, lost_blocks, indirectly_lost_bytes;
            uint64_t possibly_lost_bytes, reachable_bytes, unscanned_bytes;
        };
        uint64_t of[METRIC_COUNT];
    };
    bool has_classes;  /* without a pointer snapshot, nobody knows what is lost */
    bool has_shutdown; /* what is kept is that of some script */
};

static inline void figures_add(struct figures *sum, const struct figures *figures)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        sum->of[metric] += figures->of[metric];
    sum->has_classes |= figures->has_classes;
    sum->has_shutdown |= figures->has_shutdown;
}

static inline uint64_t whole_blocks(uint64_t blocks)
{
    return (blocks + ONE_BLOCK / 2) / ONE_BLOCK;
}

static inline uint64_t account_blocks(const struct account *account, uint64_t blocks)
{
    return whole_blocks(blocks + (uint64_t)account->rounding);
}

/* Wraps around on a damaged experiment's sizes, where plain addition would be undefined. */
static inline void amount_add(struct amount *sum, struct amount amount)
{
    __builtin_add_overflow(sum->blocks, amount.blocks, &sum->blocks);
    __builtin_add_overflow(sum->bytes, amount.bytes, &sum->bytes);
}

static inline struct amount amount_negated(struct amount amount)
{
    return (struct amount){(int64_t)(0 - (uint64_t)amount.blocks),
                           (int64_t)(0 - (uint64_t)amount.bytes)};
}

static inline void account_change(struct account *account, uint64_t epoch, struct amount change)
{
    if (account->epoch != epoch) {
        account->epoch = epoch;
        account->at_peak = account->live;
    }
    amount_add(&account->live, change);
}

static inline void account_credit(struct account *account, uint64_t epoch, struct amount amount)
{
    account_change(account, epoch, amount);
    amount_add(&account->allocated, amount);
}

static inline void account_debit(struct account *account, uint64_t epoch, struct amount amount,
                                 enum model_change change)
{
    account_change(account, epoch, amount_negated(amount));
    if (change == CHANGE_LEAKED)
        amount_add(&account->leaked, amount);
    else if (change != CHANGE_DROPPED)
        account->frees += (uint64_t)MAX(amount.blocks, 0);
}

/* For a block that leaks. */
static inline void classes_add(struct classes *classes, enum reach reach, uint64_t size)
{
    classes->bytes_by_reach[reach] += reach == REACH_UNKNOWN ? 0 : size;
    classes->lost_blocks += reach_is_lost(reach);
}

/* After a reset of live statistics, it may hold blocks without any allocation. */
static inline bool account_is_used(const struct account *account)
{
    return account->allocated.blocks || account->live.blocks || account->leaked.blocks;
}

/* Spreads the accounts' rounding evenly, so that their whole blocks add up without bias. */
static inline struct account account_numbered(size_t number)
{
    enum { GOLDEN_STEP = 40503 };
    return (struct account){.rounding = (int16_t)(number * GOLDEN_STEP)};
}

/* Ends an experiment: its peak adds to those of others. */
void account_close(struct account *account, uint64_t epoch);
struct figures account_figures(const struct account *account, const struct classes *classes,
                               uint64_t epoch);
