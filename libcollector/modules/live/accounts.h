/* Each lane's counters and its share in each place. Only the hook that holds the lane writes to
 * them, so they need no atomic operation. Hook-safe; only growth takes a lock. */
#pragma once

#include "libcollector/include/chain_index.h"
#include "libcollector/modules/live/state.h"

/* In private memory: a forked child must never follow a pointer that its parent has stored since.
 */
struct account {
    _Alignas(64) struct exp_stats_account *shown;
    const struct heapledger_lane *lane;
    struct account *next;
    struct exp_stats_tally_table *table; /* NULL before its first place */
    size_t tally_count;
    int64_t drift;         /* its change to the level that `told.level` lacks */
    uint64_t untold_bytes; /* of its allocations, which `told.allocated` lacks */
    uint64_t recent_peak;  /* like `shown->peak`, for accounts_take_recent_peak */
    struct script_memo *script_memo;
    struct share_memo *share_memo;
    struct chain_link by_lane;
};

/* What the accounts have told each other. On a cache line of its own. */
extern HIDDEN struct told {
    _Alignas(64) int64_t level;
    uint64_t allocated;
} told;

/* NULL when out of memory. */
struct account *account_of(const struct heapledger_lane *lane);
struct account *accounts_first(void);

/* Adds the tally if it is new, and brings it up to the last reset. NULL when out of memory. */
struct exp_stats_tally *account_prepare_tally(struct account *account, uint32_t stack,
                                              uint64_t time);

/* The stack's slot, or the empty one that it would get. */
ALWAYS_INLINE struct exp_stats_tally *tally_slot(struct exp_stats_tally_table *table,
                                                 uint32_t stack)
{
    /* The capacity is 0 in a table that a fork has wiped. */
    uint64_t capacity = table->capacity;
    size_t index = (stack * GOLDEN_RATIO >> 32) * capacity >> 32;
    while (unlikely(table->slots[index].stack != stack) && table->slots[index].stack)
        index = (index + 1) & (capacity - 1);
    return &table->slots[index];
}

/* NULL if it needs account_prepare_tally. */
ALWAYS_INLINE struct exp_stats_tally *account_ready_tally(struct account *account, uint32_t stack)
{
    struct exp_stats_tally_table *table = account->table;
    struct exp_stats_tally *tally = likely(table) ? tally_slot(table, stack) : NULL;
    return likely(tally && tally->stack == stack && tally->resets == statistics.header->resets)
               ? tally
               : NULL;
}

ALWAYS_INLINE void account_move_level(struct account *account, int64_t change)
{
    int64_t drift = account->drift + change;
    if (unlikely(drift > EXP_STATS_DRIFT || drift < -EXP_STATS_DRIFT)) {
        __atomic_add_fetch(&told.level, drift, __ATOMIC_RELAXED);
        drift = 0;
    }
    account->drift = drift;
}

/* The clock of ages in bytes: all that the process has allocated, as far as this account knows. */
ALWAYS_INLINE uint64_t account_byte_clock(const struct account *account)
{
    return __atomic_load_n(&told.allocated, __ATOMIC_RELAXED) + account->untold_bytes;
}

ALWAYS_INLINE void account_advance_byte_clock(struct account *account, uint64_t bytes)
{
    uint64_t untold = account->untold_bytes + bytes;
    if (unlikely(untold > EXP_STATS_DRIFT)) {
        __atomic_add_fetch(&told.allocated, untold, __ATOMIC_RELAXED);
        untold = 0;
    }
    account->untold_bytes = untold;
}

/* Other threads may clear the peaks, so they are written only when they rise. */
ALWAYS_INLINE void account_note_peak(struct account *account)
{
    int64_t level = __atomic_load_n(&told.level, __ATOMIC_RELAXED) + account->drift;
    if (unlikely(level > (int64_t)exp_stats_load(&account->shown->peak)))
        __atomic_store_n(&account->shown->peak, (uint64_t)level, __ATOMIC_RELAXED);
    if (unlikely(level > (int64_t)exp_stats_load(&account->recent_peak)))
        __atomic_store_n(&account->recent_peak, (uint64_t)level, __ATOMIC_RELAXED);
}

void accounts_totals(struct exp_stats_totals *totals);
uint64_t accounts_take_recent_peak(void);
void accounts_reset(void);

/* In a forked child. */
void accounts_detach(void);
