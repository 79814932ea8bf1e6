/* The figures of a site or a thread, kept up to date at a constant cost per event. */
#pragma once

#include <stdint.h>

/* In accounts, one block counts this much, so that a sample's weight keeps its fraction. */
#define ONE_BLOCK (INT64_C(1) << 16)

struct amount {
    int64_t blocks; /* in units of 1 / ONE_BLOCK */
    int64_t bytes;
};

/* Each new peak starts an epoch. An account that has not changed in the current epoch had, at the
 * peak, what it has now; one that changes first saves that. So a new peak touches no account. */
struct account {
    struct amount allocated, live, at_peak;
    uint64_t frees;
    uint64_t epoch;
    struct amount leaked;        /* by processes that have ended */
    struct amount earlier_peaks; /* of experiments that are closed */
};

struct figures {
    uint64_t allocs, bytes, frees;
    uint64_t leaked_blocks, leaked_bytes;
    uint64_t peak_blocks, peak_bytes;
};

static inline uint64_t whole_blocks(uint64_t blocks)
{
    return (blocks + ONE_BLOCK / 2) / ONE_BLOCK;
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

/* Ends an experiment: its peak adds to those of others. */
void account_close(struct account *account, uint64_t epoch);
/* What is live now counts as leaked. */
struct figures account_figures(const struct account *account, uint64_t epoch);
void figures_add(struct figures *sum, const struct figures *figures);
