#include "libcollector/modules/live/accounts.h"

#include "experiments/write/syscall.h"
#include "libcollector/modules/live/store.h"

enum { FIRST_CAPACITY = 8, ACCOUNTS_PER_PAGE = EXP_PAGE_SIZE / sizeof(struct account) };

struct told told;
static struct account *accounts;
static struct chain_index by_lane;
static struct account *unused, *end_of_unused;

struct account *accounts_first(void)
{
    return __atomic_load_n(&accounts, __ATOMIC_ACQUIRE);
}

/* The caller holds the lock. */
static struct account *add_account(const struct heapledger_lane *lane)
{
    if (unused == end_of_unused) {
        unused = HOST->map_memory(EXP_PAGE_SIZE);
        end_of_unused = unused ? unused + ACCOUNTS_PER_PAGE : NULL;
    }
    uint64_t offset;
    if (!unused || !(unused->shown = store_take(sizeof *unused->shown, &offset)))
        return NULL;
    struct account *account = unused++;
    account->lane = lane;
    account->next = accounts;
    store_link(&statistics.header->accounts, &account->shown->older, offset);
    __atomic_store_n(&accounts, account, __ATOMIC_RELEASE);
    chain_set_key(&by_lane, &account->by_lane, (uintptr_t)lane);
    return account;
}

struct account *account_of(const struct heapledger_lane *lane)
{
    struct chain_link *link = chain_find(&by_lane, (uintptr_t)lane);
    if (link)
        return CHAIN_RECORD(link, struct account, by_lane);
    uint64_t mask = HOST->lock();
    struct account *account = add_account(lane);
    HOST->unlock(mask);
    return account;
}

/* The old table stays as it was, for readers that are in the middle of it. */
static bool grow(struct account *account)
{
    uint64_t offset, mask = HOST->lock();
    const struct exp_stats_tally_table *old = account->table;
    size_t capacity = old && old->capacity ? 2 * old->capacity : FIRST_CAPACITY;
    struct exp_stats_tally_table *table =
        store_take(sizeof *table + capacity * sizeof *table->slots, &offset);
    if (table) {
        table->capacity = capacity;
        for (size_t i = 0; old && i < old->capacity; i++)
            if (old->slots[i].stack)
                *tally_slot(table, old->slots[i].stack) = old->slots[i];
        __atomic_store_n(&account->table, table, __ATOMIC_RELEASE);
        if (offset)
            __atomic_store_n(&account->shown->tallies, offset, __ATOMIC_RELEASE);
    }
    HOST->unlock(mask);
    return table;
}

struct exp_stats_tally *account_prepare_tally(struct account *account, uint32_t stack,
                                              uint64_t time)
{
    struct exp_stats_tally_table *table = account->table;
    struct exp_stats_tally *tally = table ? tally_slot(table, stack) : NULL;
    if (!tally || !tally->stack) {
        if ((!table || account->tally_count >= table->capacity / 4 * 3) && !grow(account))
            return NULL;
        account->tally_count++;
        tally = tally_slot(account->table, stack);
        tally->time = time;
        __atomic_store_n(&tally->stack, stack, __ATOMIC_RELEASE);
    }
    *tally = exp_stats_tally_after(*tally,
                                   __atomic_load_n(&statistics.header->resets, __ATOMIC_RELAXED));
    return tally;
}

static void add_up(struct exp_stats_totals *totals)
{
    *totals = (struct exp_stats_totals){0};
    for (const struct account *account = accounts_first(); account; account = account->next)
        exp_stats_totals_add(totals, account->shown);
    exp_stats_totals_finish(totals, statistics.header);
}

void accounts_totals(struct exp_stats_totals *totals)
{
    /* The peak must not fall below a level that the program has been told. */
    uint64_t known = exp_stats_load(&statistics.header->peak);
    add_up(totals);
    if (totals->level > known)
        __atomic_compare_exchange_n(&statistics.header->peak, &known, totals->level, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

uint64_t accounts_take_recent_peak(void)
{
    uint64_t peak = 0;
    for (struct account *account = accounts_first(); account; account = account->next)
        peak =
            exp_stats_larger(peak, __atomic_exchange_n(&account->recent_peak, 0, __ATOMIC_RELAXED));
    return peak;
}

void accounts_reset(void)
{
    struct exp_stats_totals totals;
    uint64_t mask = HOST->lock();
    for (struct account *account = accounts; account; account = account->next)
        __atomic_store_n(&account->shown->peak, 0, __ATOMIC_RELAXED);
    add_up(&totals);
    for (int i = 0; i < EXP_STATS_COUNTER_COUNT; i++)
        __atomic_store_n(&statistics.header->at_reset[i], totals.whole_counters[i],
                         __ATOMIC_RELAXED);
    __atomic_store_n(&statistics.header->peak, totals.level, __ATOMIC_RELAXED);
    __atomic_add_fetch(&statistics.header->resets, 1, __ATOMIC_RELEASE);
    HOST->unlock(mask);
}

void accounts_detach(void)
{
    for (struct account *account = accounts; account; account = account->next) {
        account->lane = NULL;
        chain_set_key(&by_lane, &account->by_lane, 0);
    }
    accounts = unused = end_of_unused = NULL;
    told = (struct told){0};
}
