#include "analyzer/replay/plain_run.h"

/* With these, no sum of a run overflows. */
#define LARGEST_SIZE (UINT64_C(1) << 40)
#define HIGHEST_LEVEL (UINT64_C(1) << 61)
enum { LONGEST_RUN = 1 << 16 };

#define DECIDING_FLAGS (EXP_FLAG_KIND_MASK | EXP_FLAG_PAIRED | EXP_FLAG_SAMPLED | EXP_FLAG_FAILED)

/* Amounts count from the start of the run. */
struct run {
    struct space *space;
    struct origin *origins;
    struct site *sites;
    uint32_t cohort;
    uint64_t epoch;
    int64_t live_bytes, allocated_bytes, allocs, frees;
    int64_t tree_room; /* below the peak of all processes */
    /* The highest moment so far. It starts at the lower of the two peaks, without a packet. */
    int64_t top_bytes, top_blocks;
    const Heap_packet *top;
};

HOT bool is_own(const struct run *run, const struct block *block)
{
    const struct process_heap *heap = run->space->heap;
    /* No child has a copy of a block of the present cohort. */
    return likely(block->cohort == run->cohort) ||
           (!heap->last_open_fork &&
            heap->cohorts[block->cohort].thread == heap->cohorts[run->cohort].thread);
}

HOT bool release(struct run *run, struct process_heap *heap, const Heap_packet *packet)
{
    struct live_table *table = &run->space->blocks;
    const struct block *block = live_table_slot(table, released_address(packet));
    if (unlikely(!block->address || block->size > LARGEST_SIZE || block->sampled || block->hidden ||
                 block->family != family_of(exp_flags_entry(packet->flags)) || !is_own(run, block)))
        return false;
    struct amount amount = {ONE_BLOCK, (int64_t)block->size};
    struct origin *origin = &run->origins[block->origin];
    origin_debit(origin, &heap->stretches, amount);
    account_debit(&run->sites[origin->site].account, run->epoch, amount, CHANGE_FREED);
    run->live_bytes -= amount.bytes;
    run->frees++;
    live_table_remove(table, block);
    return true;
}

HOT bool allocate(struct run *run, struct process_heap *heap, const Heap_packet *packet)
{
    struct space *space = run->space;
    uint64_t number = dense_map_get(&space->origins[false], packet->stack);
    uint64_t address = packet->address, size = packet->size;
    unsigned entry = exp_flags_entry(packet->flags);
    struct block *slot = live_table_slot(&space->blocks, address);
    if (unlikely(!number || slot->address || !space->blocks.room || size > LARGEST_SIZE ||
                 packet->time > heap->sites_valid_until ||
                 heap->stretches.work >= heap->stretches.next_work))
        return false;
    space->blocks.room--;
    *slot = (struct block){address, size, number - 1, family_of(entry), .cohort = run->cohort};
    territory_note(&space->territory, address, size);
    struct amount amount = {ONE_BLOCK, (int64_t)size};
    struct origin *origin = &run->origins[number - 1];
    heap->stretches.work += !origin->is_overhead;
    origin_credit(origin, &heap->stretches, amount);
    account_credit(&run->sites[origin->site].account, run->epoch, amount);
    space->ledger->calls[entry]++;
    run->allocs++;
    run->allocated_bytes += amount.bytes;
    if ((run->live_bytes += amount.bytes) > run->top_bytes) {
        run->top_bytes = run->live_bytes;
        run->top_blocks = run->allocs - run->frees;
        run->top = packet;
        run->epoch += run->live_bytes > run->tree_room;
    }
    return true;
}

/* Up to its highest moment, and then the rest of the way. */
HOT void enter_sums(const struct run *run, struct process_heap *heap)
{
    struct space *space = run->space;
    struct ledger *ledger = space->ledger;
    struct account *account = &heap->model->threads[heap->cohorts[run->cohort].thread].account;
    struct level *own = &heap->own_levels[space->kind], *tree = &heap->tree_levels[space->kind];
    struct amount rest = {(run->allocs - run->frees) * ONE_BLOCK, run->live_bytes};
    if (run->top) {
        struct amount rise = {run->top_blocks * ONE_BLOCK, run->top_bytes};
        account_change(account, ledger->epoch, rise);
        level_raise(own, (uint64_t)rise.bytes, model_time(heap, run->top->time));
        if (level_raise(tree, (uint64_t)rise.bytes, model_time(heap, run->top->time)))
            ledger->variances.at_peak = ledger->variances.live;
        ledger->epoch = run->epoch;
        amount_add(&rest, amount_negated(rise));
    }
    account_change(account, ledger->epoch, rest);
    own->live += (uint64_t)rest.bytes;
    tree->live += (uint64_t)rest.bytes;
    struct amount allocated = {run->allocs * ONE_BLOCK, run->allocated_bytes};
    amount_add(&account->allocated, allocated);
    amount_add(&space->allocated, allocated);
    account->frees += (uint64_t)run->frees * ONE_BLOCK;
}

static bool is_sound(const struct level *level)
{
    return level->live <= level->peak && level->peak <= HIGHEST_LEVEL;
}

struct plain_run_end plain_run_apply(struct process_heap *heap, const Heap_packet *packets,
                                     const Heap_packet *end)
{
    struct plain_run_end stop = {packets, false};
    enum exp_kind kind = exp_flags_kind(packets->flags);
    if ((kind != EXP_KIND_MALLOC && kind != EXP_KIND_POOL) || heap->filters ||
        heap->model->tells_changes)
        return stop;
    struct space *space = &heap->spaces[kind];
    const struct level *own = &heap->own_levels[kind], *tree = &heap->tree_levels[kind];
    uint32_t thread = packets->thread;
    if (space->last_thread != thread + UINT64_C(1) || !space->blocks.slots || !is_sound(own) ||
        !is_sound(tree))
        return stop;
    struct run run = {.space = space,
                      .origins = heap->origins,
                      .sites = heap->model->sites,
                      .cohort = space->last_cohort,
                      .epoch = space->ledger->epoch,
                      .tree_room = (int64_t)(tree->peak - tree->live),
                      .top_bytes = (int64_t)MIN(own->peak - own->live, tree->peak - tree->live)};
    end = packets + MIN(end - packets, LONGEST_RUN);
    const Heap_packet *packet = packets;
    for (; packet < end; packet++) {
        live_table_look_ahead(&space->blocks, packet, end);
        uint32_t type = packet->type;
        if (unlikely((packet->flags & DECIDING_FLAGS) != kind || packet->thread != thread ||
                     type > EXP_HEAP_REALLOC || !packet->address))
            break;
        if (type != EXP_HEAP_ALLOC && released_address(packet) && !release(&run, heap, packet))
            break;
        if (type == EXP_HEAP_FREE) {
            space->ledger->calls[exp_flags_entry(packet->flags)]++;
        } else if (!allocate(&run, heap, packet)) {
            stop.has_released = type == EXP_HEAP_REALLOC;
            break;
        }
    }
    enter_sums(&run, heap);
    stop.next = packet;
    return stop;
}
