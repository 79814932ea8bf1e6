/* Turns the heap module's packets into statistics. This is the hot path. */
#include "libcollector/include/heap_observer.h"
#include "libcollector/include/thread_state.h"
#include "libcollector/modules/live/accounts.h"
#include "libcollector/modules/live/blocks.h"
#include "libcollector/modules/live/objects.h"
#include "libcollector/modules/live/script_lines.h"

#define SPECIAL_FLAGS (EXP_FLAG_KIND_MASK | EXP_FLAG_FAILED)

static __thread union THREAD_STATE(struct account *last_account;) thread;

static const uint8_t counter_of_entry[UINT8_MAX + 1] = {
    [EXP_ENTRY_CALLOC] = EXP_STATS_CALLOC_CALLS,
    [EXP_ENTRY_REALLOC] = EXP_STATS_REALLOC_CALLS,
    [EXP_ENTRY_REALLOCARRAY] = EXP_STATS_REALLOC_CALLS,
    [EXP_ENTRY_EXTRA_REALLOC] = EXP_STATS_REALLOC_CALLS,
    [EXP_ENTRY_POSIX_MEMALIGN] = EXP_STATS_MEMALIGN_CALLS,
    [EXP_ENTRY_ALIGNED_ALLOC] = EXP_STATS_MEMALIGN_CALLS,
    [EXP_ENTRY_MEMALIGN] = EXP_STATS_MEMALIGN_CALLS,
    [EXP_ENTRY_VALLOC] = EXP_STATS_MEMALIGN_CALLS,
    [EXP_ENTRY_PVALLOC] = EXP_STATS_MEMALIGN_CALLS,
    [EXP_ENTRY_STRDUP] = EXP_STATS_STRDUP_CALLS,
    [EXP_ENTRY_STRNDUP] = EXP_STATS_STRDUP_CALLS,
    [EXP_ENTRY_SHMAT] = EXP_STATS_SHMAT_CALLS,
    [EXP_ENTRY_SHMDT] = EXP_STATS_SHMDT_CALLS,
};

ALWAYS_INLINE enum exp_stats_counter call_counter(const Heap_packet *packet,
                                                  enum exp_stats_counter otherwise)
{
    unsigned counter = counter_of_entry[exp_flags_entry(packet->flags)];
    return counter ? counter : otherwise;
}

static SLOW_PATH void note_loss(void)
{
    if (__atomic_fetch_add(&statistics.header->lost, 1, __ATOMIC_RELAXED) == 0)
        HOST->warn("live", "memory ran out for the live statistics, so they lack some allocations");
}

ALWAYS_INLINE void count_release(struct account *account, const struct exp_stats_block *block,
                                 uint64_t time)
{
    account->shown->counters[EXP_STATS_FREES]++;
    account->shown->counters[EXP_STATS_BYTES_FREED] += block->size;
    if (unlikely(block->flags & EXP_STATS_SEGMENT))
        account->shown->segment_bytes -= block->size;
    account_move_level(account, -(int64_t)block->size);
    struct exp_stats_tally *tally = account_ready_tally(account, block->stack);
    if (unlikely(!tally) && !(tally = account_prepare_tally(account, block->stack, block->time))) {
        note_loss();
        return;
    }
    uint64_t life = exp_stats_not_negative(time - block->time);
    tally->frees++;
    tally->freed_bytes += block->size;
    tally->life_sum += (double)(int64_t)life;
    tally->longest_life = exp_stats_larger(tally->longest_life, life);
}

/* For a block whose address the allocator has got back: the release by a realloc or shmdt, which is
 * seen late, and the one that a new block at that address implies. Two threads may attempt both at
 * once. Returns whether this one succeeded. */
static __attribute__((noinline)) bool release_late(struct account *account, uint64_t address,
                                                   uint32_t space, uint64_t time)
{
    struct exp_stats_block block;
    struct block_spot spot = blocks_search(address, space, &block);
    /* A younger block is the successor of the one that is meant. */
    if (!spot.slot || block.time > time || !blocks_remove_contested(spot, block.time))
        return false;
    count_release(account, &block, time);
    return true;
}

static void observe_late_release(struct account *account, const struct heapledger_lane *lane,
                                 const Heap_packet *packet, uint32_t space)
{
    bool was_known = release_late(account, packet->address, space, packet->time);
    if (!(packet->flags & (EXP_FLAG_PAIRED | EXP_FLAG_RELEASE_ONLY)) &&
        (was_known || !lane->paused))
        account->shown->counters[call_counter(packet, EXP_STATS_FREE_CALLS)]++;
}

static __attribute__((noinline)) void
observe_free(struct account *account, const struct heapledger_lane *lane, const Heap_packet *packet)
{
    if (unlikely(call_counter(packet, EXP_STATS_FREE_CALLS) != EXP_STATS_FREE_CALLS)) {
        observe_late_release(account, lane, packet, 0);
        return;
    }
    /* The allocator is about to need the block's header: let its cache miss overlap ours. */
    __builtin_prefetch((const char *)(uintptr_t)packet->address - sizeof(size_t));
    struct exp_stats_block block;
    struct block_key key = block_key(packet->address, 0);
    struct block_spot spot = blocks_find(&key, &block);
    account->shown->counters[EXP_STATS_FREE_CALLS] += spot.slot || !lane->paused;
    if (unlikely(!spot.slot))
        return;
    blocks_remove(spot);
    if (unlikely(block.flags & EXP_STATS_ALIGNED))
        account->shown->counters[EXP_STATS_MEMALIGN_FREE_CALLS]++;
    count_release(account, &block, packet->time);
}

static SLOW_PATH struct exp_stats_tally *
enter_place(struct account *account, struct heapledger_lane *lane, uint32_t stack, uint64_t time)
{
    objects_note_stack(lane, stack);
    return account_prepare_tally(account, stack, time);
}

ALWAYS_INLINE void observe_acquisition(struct account *account, struct heapledger_lane *lane,
                                       const Heap_packet *packet, uint32_t space)
{
    enum exp_stats_counter counter = call_counter(packet, EXP_STATS_MALLOC_CALLS);
    struct exp_stats_block block = {
        .time = packet->time,
        .address = packet->address,
        .size = packet->size,
        .stack = unlikely(statistics.by_script_line)
                     ? script_line_of(account, (uint32_t)packet->stack)
                     : (uint32_t)packet->stack,
        .flags = space | (counter == EXP_STATS_MEMALIGN_CALLS ? EXP_STATS_ALIGNED : 0)};
    struct block_key key = block_key(block.address, space);
    bool may_be_there;
    table_reference table = blocks_survey(&key, &may_be_there);
    if (unlikely(may_be_there))
        release_late(account, block.address, space, block.time);
    struct exp_stats_tally *tally = account_ready_tally(account, block.stack);
    if ((unlikely(!tally) && !(tally = enter_place(account, lane, block.stack, block.time))) ||
        (unlikely(!table || !blocks_put(table, &key, block)) && !blocks_add(block))) {
        note_loss();
        return;
    }
    tally->allocations++;
    tally->bytes += block.size;
    account->shown->counters[counter]++;
    account->shown->counters[EXP_STATS_ALLOCATIONS]++;
    account->shown->counters[EXP_STATS_BYTES_ALLOCATED] += block.size;
    if (space)
        account->shown->segment_bytes += block.size;
    account_move_level(account, (int64_t)block.size);
    account_note_peak(account);
}

static __attribute__((noinline)) void
observe_allocation(struct account *account, struct heapledger_lane *lane, const Heap_packet *packet)
{
    observe_acquisition(account, lane, packet, 0);
}

static bool is_counted(const Heap_packet *packet)
{
    unsigned entry = exp_flags_entry(packet->flags);
    return (exp_flags_kind(packet->flags) == EXP_KIND_MALLOC && packet->type <= EXP_HEAP_REALLOC) ||
           entry == EXP_ENTRY_SHMAT || entry == EXP_ENTRY_SHMDT;
}

static __attribute__((noinline)) void observe_any(struct heapledger_lane *lane,
                                                  const Heap_packet *packet)
{
    /* A lane without a limit is in a call that began in the parent, before a handler forked. */
    if (!is_counted(packet) || !lane->limit)
        return;
    struct account *account = thread.last_account;
    if (!account || account->lane != lane)
        thread.last_account = account = account_of(lane);
    if (!account) {
        note_loss();
    } else if (packet->flags & EXP_FLAG_FAILED) {
        account->shown->counters[EXP_STATS_FAILED_CALLS]++;
    } else if (packet->type == EXP_HEAP_MAP) {
        observe_acquisition(account, lane, packet, EXP_STATS_SEGMENT);
    } else if (packet->type == EXP_HEAP_UNMAP) {
        observe_late_release(account, lane, packet, EXP_STATS_SEGMENT);
    } else if (packet->type == EXP_HEAP_FREE) {
        observe_free(account, lane, packet);
    } else {
        if (packet->old_address)
            release_late(account, packet->old_address, 0, packet->time);
        observe_allocation(account, lane, packet);
    }
}

void __heapledger_observe_heap(struct heapledger_lane *lane, const Heap_packet *packet)
{
    uint64_t cutoff = __atomic_load_n(statistics.cutoff_time, __ATOMIC_RELAXED);
    if (unlikely(cutoff && packet->time > cutoff)) {
        /* The collector learns of a stop when a hook asks it for a lane: make the next one ask. */
        lane->epoch = UINT64_MAX;
        return;
    }
    struct account *account = thread.last_account;
    if (unlikely(!account || account->lane != lane || (packet->flags & SPECIAL_FLAGS) ||
                 packet->type > EXP_HEAP_FREE))
        observe_any(lane, packet);
    else if (packet->type == EXP_HEAP_FREE)
        observe_free(account, lane, packet);
    else
        observe_allocation(account, lane, packet);
}
