/* Turns the heap module's packets into statistics. This is the hot path. */
#include "libcollector/include/heap_observer.h"
#include "libcollector/include/thread_state.h"
#include "libcollector/modules/live/accounts.h"
#include "libcollector/modules/live/blocks.h"
#include "libcollector/modules/live/inherited.h"
#include "libcollector/modules/live/objects.h"
#include "libcollector/modules/live/script_lines.h"
#include "libcollector/modules/live/share.h"

#define SPECIAL_FLAGS (EXP_FLAG_KIND_MASK | EXP_FLAG_FAILED)

/* The quick paths neither weigh samples nor count threads. They run only with an account from
 * here, which observe_any sets once neither is needed. */
// clang-format off
static __thread union THREAD_STATE(
    struct account *freeing_account;
    struct account *allocating_account;
    struct account *last_account;
    uint32_t counted_in; /* the `openings` when this thread was last counted */
) thread;
// clang-format on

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

static __attribute__((noinline)) struct exp_stats_weight weigh(struct exp_stats_block block)
{
    return exp_stats_weigh(&block, statistics.sample_bytes);
}

/* `may_be_sample` is a constant, so that the quick paths lose all that concerns weights. */
ALWAYS_INLINE struct exp_stats_weight weight_of(const struct exp_stats_block *block,
                                                bool may_be_sample)
{
    return may_be_sample && (block->flags & EXP_STATS_SAMPLED)
               ? weigh(*block)
               : (struct exp_stats_weight){1, block->size};
}

ALWAYS_INLINE uint64_t generation(void)
{
    return __atomic_load_n(&statistics.header->generation, __ATOMIC_RELAXED);
}

ALWAYS_INLINE void add_life(struct exp_stats_lives *lives, uint64_t difference, uint64_t blocks)
{
    uint64_t life = exp_stats_not_negative(difference);
    exp_stats_lives_add(
        lives, (struct exp_stats_lives){(double)(int64_t)life * (double)(int64_t)blocks, life});
}

ALWAYS_INLINE void count_release(struct account *account, const struct exp_stats_block *block,
                                 struct exp_stats_weight weight, uint64_t time)
{
    account->shown->counters[EXP_STATS_FREES] += weight.blocks;
    account->shown->counters[EXP_STATS_BYTES_FREED] += weight.bytes;
    if (unlikely(block->flags & EXP_STATS_IN_SHARE))
        share_move_level(-(int64_t)weight.bytes);
    if (unlikely(block->flags & EXP_STATS_SEGMENT))
        account->shown->segment_bytes -= weight.bytes;
    account_move_level(account, -(int64_t)weight.bytes);
    struct exp_stats_tally *tally = account_ready_tally(account, block->stack);
    if (unlikely(!tally) && !(tally = account_prepare_tally(account, block->stack, block->time))) {
        note_loss();
        return;
    }
    tally->frees += weight.blocks;
    tally->freed_bytes += weight.bytes;
    add_life(&tally->in_time, time - block->time, weight.blocks);
    add_life(&tally->in_bytes, account_byte_clock(account) - block->bytes_until, weight.blocks);
    if (unlikely(generation()))
        add_life(&tally->in_generations, exp_stats_generations_since(block, generation()),
                 weight.blocks);
}

/* For a block whose address the allocator has got back: the release by a realloc or shmdt, which is
 * seen late, and the one that a new block at that address implies. Two threads may attempt both at
 * once. Returns how many blocks this one has released: 0 if it failed. */
static __attribute__((noinline)) uint64_t release_late(struct account *account, uint64_t address,
                                                       uint32_t space, uint64_t time)
{
    struct exp_stats_block block;
    struct block_spot spot = blocks_search(address, space, &block);
    /* A younger block is the successor of the one that is meant. */
    if (!spot.slot || block.time > time || !blocks_remove_contested(spot, block.time))
        return 0;
    struct exp_stats_weight weight = weight_of(&block, true);
    count_release(account, &block, weight, time);
    return weight.blocks;
}

/* The release of an address that has no block here. Returns how many calls it counts as. */
static SLOW_PATH uint64_t release_unknown(struct account *account,
                                          const struct heapledger_lane *lane, uint64_t address,
                                          uint64_t time)
{
    inherited_note_release(address, time);
    account->shown->unknown_releases++;
    return !lane->paused;
}

static uint64_t release_any(struct account *account, const struct heapledger_lane *lane,
                            uint64_t address, uint32_t space, uint64_t time)
{
    uint64_t blocks = release_late(account, address, space, time);
    return blocks ? blocks : release_unknown(account, lane, address, time);
}

static void observe_late_release(struct account *account, const struct heapledger_lane *lane,
                                 const Heap_packet *packet, uint32_t space)
{
    uint64_t calls = release_any(account, lane, packet->address, space, packet->time);
    if (!(packet->flags & (EXP_FLAG_PAIRED | EXP_FLAG_RELEASE_ONLY)))
        account->shown->counters[call_counter(packet, EXP_STATS_FREE_CALLS)] += calls;
}

ALWAYS_INLINE void observe_release(struct account *account, const struct heapledger_lane *lane,
                                   const Heap_packet *packet, bool may_be_sample)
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
    if (unlikely(!spot.slot)) {
        uint64_t calls = release_unknown(account, lane, packet->address, packet->time);
        account->shown->counters[EXP_STATS_FREE_CALLS] += calls;
        return;
    }
    blocks_remove(spot);
    struct exp_stats_weight weight = weight_of(&block, may_be_sample);
    account->shown->counters[EXP_STATS_FREE_CALLS] += weight.blocks;
    if (unlikely(block.flags & EXP_STATS_ALIGNED))
        account->shown->counters[EXP_STATS_MEMALIGN_FREE_CALLS] += weight.blocks;
    if (unlikely(block.flags & EXP_STATS_IN_SHARE)) {
        share_count_calls(EXP_STATS_FREE_CALLS, weight.blocks);
        if (block.flags & EXP_STATS_ALIGNED)
            share_count_calls(EXP_STATS_MEMALIGN_FREE_CALLS, weight.blocks);
    }
    count_release(account, &block, weight, packet->time);
}

static __attribute__((noinline)) void
observe_free(struct account *account, const struct heapledger_lane *lane, const Heap_packet *packet)
{
    observe_release(account, lane, packet, false);
}

static SLOW_PATH struct exp_stats_tally *
enter_place(struct account *account, struct heapledger_lane *lane, uint32_t stack, uint64_t time)
{
    objects_note_stack(lane, stack);
    return account_prepare_tally(account, stack, time);
}

ALWAYS_INLINE void observe_acquisition(struct account *account, struct heapledger_lane *lane,
                                       const Heap_packet *packet, uint32_t space,
                                       bool may_be_sample)
{
    enum exp_stats_counter counter = call_counter(packet, EXP_STATS_MALLOC_CALLS);
    struct exp_stats_block block = {
        .time = packet->time,
        .address = packet->address,
        .size = packet->size,
        .stack = unlikely(statistics.by_script_line)
                     ? script_line_of(account, (uint32_t)packet->stack)
                     : (uint32_t)packet->stack,
        .flags = space | (counter == EXP_STATS_MEMALIGN_CALLS ? EXP_STATS_ALIGNED : 0) |
                 (may_be_sample && (packet->flags & EXP_FLAG_SAMPLED) ? EXP_STATS_SAMPLED : 0) |
                 exp_stats_generation_bits(generation())};
    if (unlikely(share_is_member) && share_has_stack(account, lane, (uint32_t)packet->stack))
        block.flags |= EXP_STATS_IN_SHARE;
    struct exp_stats_weight weight = weight_of(&block, may_be_sample);
    block.bytes_until = account_byte_clock(account) + weight.bytes;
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
    tally->allocations += weight.blocks;
    tally->bytes += weight.bytes;
    account->shown->counters[counter] += weight.blocks;
    account->shown->counters[EXP_STATS_ALLOCATIONS] += weight.blocks;
    account->shown->counters[EXP_STATS_BYTES_ALLOCATED] += weight.bytes;
    if (may_be_sample)
        account->shown->samples++;
    if (space)
        account->shown->segment_bytes += weight.bytes;
    if (unlikely(block.flags & EXP_STATS_IN_SHARE)) {
        share_count_calls(counter, weight.blocks);
        share_move_level((int64_t)weight.bytes);
    }
    account_move_level(account, (int64_t)weight.bytes);
    account_advance_byte_clock(account, weight.bytes);
    account_note_peak(account);
}

static __attribute__((noinline)) void
observe_allocation(struct account *account, struct heapledger_lane *lane, const Heap_packet *packet)
{
    observe_acquisition(account, lane, packet, 0, false);
}

/* Lanes and accounts pass from thread to thread, so their number would be too low. */
static void count_thread(void)
{
    uint32_t mark = statistics.openings;
    if (thread.counted_in != mark &&
        __atomic_exchange_n(&thread.counted_in, mark, __ATOMIC_RELAXED) != mark)
        __atomic_add_fetch(&statistics.header->threads, 1, __ATOMIC_RELAXED);
}

static void observe_any_acquisition(struct account *account, struct heapledger_lane *lane,
                                    const Heap_packet *packet)
{
    uint32_t space = packet->type == EXP_HEAP_MAP ? EXP_STATS_SEGMENT : 0;
    count_thread();
    if (!space && packet->old_address)
        release_any(account, lane, packet->old_address, 0, packet->time);
    if (space || statistics.sample_bytes) {
        observe_acquisition(account, lane, packet, space, true);
    } else {
        thread.allocating_account = account;
        observe_allocation(account, lane, packet);
    }
}

static void observe_any_free(struct account *account, const struct heapledger_lane *lane,
                             const Heap_packet *packet)
{
    if (!statistics.sample_bytes)
        thread.freeing_account = account;
    observe_release(account, lane, packet, true);
}

/* A request of malloc's family is seen only if it was drawn as a sample. */
static uint64_t failed_calls(const Heap_packet *packet)
{
    return weigh((struct exp_stats_block){
                     .time = packet->time,
                     .size = packet->size,
                     .flags = packet->type <= EXP_HEAP_REALLOC ? EXP_STATS_SAMPLED : 0})
        .blocks;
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
    if (!lane->limit)
        return;
    /* Threads may report collections out of order, and no block must seem born in the future. */
    if (packet->type == EXP_HEAP_GENERATION)
        raise_to(&statistics.header->generation, packet->size);
    if (!is_counted(packet))
        return;
    struct account *account = thread.last_account;
    if (!account || account->lane != lane)
        thread.last_account = account = account_of(lane);
    if (!account) {
        note_loss();
    } else if (packet->flags & EXP_FLAG_FAILED) {
        account->shown->counters[EXP_STATS_FAILED_CALLS] += failed_calls(packet);
    } else if (packet->type == EXP_HEAP_UNMAP) {
        observe_late_release(account, lane, packet, EXP_STATS_SEGMENT);
    } else if (packet->type == EXP_HEAP_FREE) {
        observe_any_free(account, lane, packet);
    } else {
        observe_any_acquisition(account, lane, packet);
    }
}

ALWAYS_INLINE bool is_ready(const struct account *account, const struct heapledger_lane *lane,
                            const Heap_packet *packet)
{
    return likely(account && account->lane == lane && !(packet->flags & SPECIAL_FLAGS));
}

void __heapledger_observe_heap(struct heapledger_lane *lane, const Heap_packet *packet)
{
    uint64_t cutoff = __atomic_load_n(statistics.cutoff_time, __ATOMIC_RELAXED);
    if (unlikely(cutoff && packet->time > cutoff)) {
        /* The collector learns of a stop when a hook asks it for a lane: make the next one ask. */
        lane->epoch = UINT64_MAX;
        return;
    }
    struct account *freeing = thread.freeing_account, *allocating = thread.allocating_account;
    if (packet->type == EXP_HEAP_FREE && is_ready(freeing, lane, packet))
        observe_free(freeing, lane, packet);
    else if (packet->type == EXP_HEAP_ALLOC && is_ready(allocating, lane, packet))
        observe_allocation(allocating, lane, packet);
    else
        observe_any(lane, packet);
}
