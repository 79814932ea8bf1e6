#include "analyzer/model/process_heap.h"

#include "analyzer/model/live_table.h"
#include "analyzer/model/stack_loader.h"
#include "analyzer/model/warnings.h"
#include "analyzer/support/range_set.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define HOT static inline __attribute__((always_inline))
#define unlikely(condition) __builtin_expect(!!(condition), 0)

enum { PREFETCH_DISTANCE = 12 };

/* One kind of memory in one process. */
struct space {
    struct process_heap *heap;
    enum exp_kind kind;
    struct ledger *ledger;
    struct live_table blocks;
    struct range_set mappings;     /* a value is a site above a thread */
    struct id_map sites[2];        /* stack id -> 1 + site; the second is for file-backed memory */
    struct id_map threads;         /* thread id -> 1 + its index in the model */
    struct id_map remapping_files; /* threads between the halves of a file's mremap */
    uint64_t unknown_frees;
};

struct process_heap {
    struct model *model;
    struct exp_process *source;
    uint32_t process;
    uint64_t start_time;
    struct stack_loader *loader;
    uint64_t sites_valid_until;
    /* Set anew for each batch, because the model's arrays move. */
    struct level *own_levels, *tree_levels;
    struct space spaces[EXP_KIND_COUNT];
};

/* Why a block leaves, for range_set's handler. */
struct departure {
    struct space *space;
    enum model_change change;
    const Heap_packet *packet;
};

struct process_heap *process_heap_create(struct model *model, uint32_t process,
                                         struct exp_process *source, uint64_t start_time)
{
    struct process_heap *heap = mem_zeroed(1, sizeof *heap);
    heap->model = model;
    heap->source = source;
    heap->process = process;
    heap->start_time = start_time;
    heap->loader = stack_loader_create(&model->tree, source);
    for (enum exp_kind kind = 0; kind < EXP_KIND_COUNT; kind++)
        heap->spaces[kind] =
            (struct space){.heap = heap, .kind = kind, .ledger = &model->ledgers[kind]};
    return heap;
}

static void find_levels(struct process_heap *heap)
{
    struct model_process *process = &heap->model->processes[heap->process];
    heap->own_levels = process->levels;
    heap->tree_levels = heap->model->experiments[process->experiment].levels;
}

HOT uint64_t model_time(const struct process_heap *heap, uint64_t time)
{
    return time - MIN(time, heap->start_time);
}

static uint32_t load_site(struct space *space, const Heap_packet *packet, bool file_backed)
{
    struct process_heap *heap = space->heap;
    if (packet->time > heap->sites_valid_until)
        for (size_t i = 0; i < EXP_KIND_COUNT * 2; i++)
            id_map_clear(&heap->spaces[i / 2].sites[i % 2]);
    uint32_t stack = stack_loader_find(heap->loader, packet->stack, packet->time);
    heap->sites_valid_until = stack_loader_valid_until(heap->loader);
    uint32_t site = model_site(heap->model, stack, space->kind, file_backed);
    id_map_put(&space->sites[file_backed], packet->stack, site + UINT64_C(1));
    return site;
}

static uint32_t add_thread(struct space *space, uint32_t id)
{
    struct model *model = space->heap->model;
    *MEM_APPEND(model->threads, model->thread_count) = (struct model_thread){
        .process = space->heap->process, .id = id, .kind = (uint8_t)space->kind};
    id_map_put(&space->threads, id, model->thread_count);
    return (uint32_t)(model->thread_count - 1);
}

HOT struct block describe_block(struct space *space, const Heap_packet *packet, bool file_backed)
{
    uint64_t site = id_map_get(&space->sites[file_backed], packet->stack);
    uint64_t thread = id_map_get(&space->threads, packet->thread);
    bool known = site && packet->time <= space->heap->sites_valid_until;
    return (struct block){
        .address = packet->address,
        .size = packet->size,
        .site = unlikely(!known) ? load_site(space, packet, file_backed) : (uint32_t)(site - 1),
        .thread = unlikely(!thread) ? add_thread(space, packet->thread) : (uint32_t)(thread - 1),
        .sampled = (packet->flags & EXP_FLAG_SAMPLED) != 0,
    };
}

/* A sample drawn with probability p stands for 1/p blocks, with a variance of (1 - p) / p^2. */
static struct amount weigh_sample(struct space *space, uint64_t size, enum model_change change)
{
    const double most = 0x1p62 / ONE_BLOCK;
    double mean = (double)space->heap->source->sample_bytes, bytes = (double)size;
    double weight = mean > 0 ? MIN(most, -1 / expm1(-MAX(bytes, 1) / mean)) : 1;
    double variance = weight * (weight - 1), byte_variance = variance * bytes * bytes;
    struct variances *variances = &space->ledger->variances;
    variances->live += change == CHANGE_ALLOCATED ? byte_variance : -byte_variance;
    if (change == CHANGE_ALLOCATED) {
        variances->allocs += variance;
        variances->bytes += byte_variance;
    } else if (change == CHANGE_LEAKED) {
        variances->leaked += byte_variance;
    }
    return (struct amount){llround(weight * ONE_BLOCK), llround(MIN(weight * bytes, 0x1p62))};
}

HOT struct amount weigh(struct space *space, const struct block *block, enum model_change change)
{
    if (unlikely(block->sampled))
        return weigh_sample(space, block->size, change);
    return (struct amount){ONE_BLOCK, (int64_t)block->size};
}

static void tell_observers(const struct space *space, struct block block, enum model_change change,
                           struct amount amount, const Heap_packet *packet)
{
    const struct model *model = space->heap->model;
    struct model_event event = {
        .change = change,
        .kind = space->kind,
        .site = block.site,
        .stack = model->sites[block.site].stack,
        .thread = block.thread,
        .process = space->heap->process,
        .time = model_time(space->heap, packet->time),
        .address = block.address,
        .size = block.size,
        .amount = amount,
        .resizes = change != CHANGE_OVERWRITTEN &&
                   ((packet->flags & EXP_FLAG_PAIRED) ||
                    (packet->type == EXP_HEAP_REALLOC && packet->old_address)),
        .caller = packet->thread,
    };
    for (size_t i = 0; i < model->observer_count; i++)
        if (model->observers[i].changed)
            model->observers[i].changed(model->observers[i].context, &event);
}

/* Returns whether this is a new peak. */
HOT bool raise_level(struct level *level, uint64_t bytes, uint64_t time)
{
    level->live += bytes;
    if (level->live <= level->peak)
        return false;
    level->peak = level->live;
    level->peak_time = time;
    return true;
}

HOT void credit(struct account *account, uint64_t epoch, struct amount amount)
{
    account_change(account, epoch, amount);
    amount_add(&account->allocated, amount);
}

HOT void arrive(struct space *space, const struct block *block, const Heap_packet *packet)
{
    struct process_heap *heap = space->heap;
    struct model *model = heap->model;
    struct ledger *ledger = space->ledger;
    struct amount amount = weigh(space, block, CHANGE_ALLOCATED);
    credit(&model->sites[block->site].account, ledger->epoch, amount);
    credit(&model->threads[block->thread].account, ledger->epoch, amount);
    uint64_t time = model_time(heap, packet->time);
    raise_level(&heap->own_levels[space->kind], (uint64_t)amount.bytes, time);
    if (raise_level(&heap->tree_levels[space->kind], (uint64_t)amount.bytes, time)) {
        ledger->epoch++;
        ledger->variances.at_peak = ledger->variances.live;
    }
    if (unlikely(model->observer_count))
        tell_observers(space, *block, CHANGE_ALLOCATED, amount, packet);
}

HOT void debit(struct account *account, uint64_t epoch, struct amount amount,
               enum model_change change)
{
    account_change(account, epoch, amount_negated(amount));
    if (change == CHANGE_LEAKED)
        amount_add(&account->leaked, amount);
    else
        account->frees += (uint64_t)MAX(amount.blocks, 0);
}

HOT void depart(struct space *space, const struct block *block, struct amount amount,
                enum model_change change, const Heap_packet *packet)
{
    struct process_heap *heap = space->heap;
    struct model *model = heap->model;
    debit(&model->sites[block->site].account, space->ledger->epoch, amount, change);
    debit(&model->threads[block->thread].account, space->ledger->epoch, amount, change);
    heap->own_levels[space->kind].live -= (uint64_t)amount.bytes;
    heap->tree_levels[space->kind].live -= (uint64_t)amount.bytes;
    if (unlikely(model->observer_count))
        tell_observers(space, *block, change, amount_negated(amount), packet);
}

HOT void release(struct space *space, uint64_t address, const Heap_packet *packet)
{
    struct block block;
    if (live_table_take(&space->blocks, address, &block)) {
        depart(space, &block, weigh(space, &block, CHANGE_FREED), CHANGE_FREED, packet);
    } else if (address) {
        space->unknown_frees++;
        space->ledger->unknown_frees++;
    }
}

static void overwrite(struct space *space, const struct block *block, const Heap_packet *packet)
{
    /* gprofng's realloc does not name its old block; at the same address it is this one. */
    bool resized = packet->type == EXP_HEAP_REALLOC && !space->heap->source->format_version;
    enum model_change change = resized ? CHANGE_FREED : CHANGE_OVERWRITTEN;
    space->ledger->doubly_allocated += !resized;
    depart(space, block, weigh(space, block, change), change, packet);
}

HOT void allocate(struct space *space, const Heap_packet *packet)
{
    struct block block = describe_block(space, packet, false);
    struct block *slot = live_table_claim(&space->blocks, packet->address);
    if (unlikely(slot->address))
        overwrite(space, slot, packet);
    *slot = block;
    arrive(space, &block, packet);
}

static void range_departs(void *context, const struct range *taken, unsigned remainders)
{
    const struct departure *departure = context;
    struct block block = {.address = taken->start,
                          .size = taken->size,
                          .site = (uint32_t)(taken->value >> 32),
                          .thread = (uint32_t)taken->value};
    struct amount amount = {(1 - (int64_t)remainders) * ONE_BLOCK, (int64_t)taken->size};
    depart(departure->space, &block, amount, departure->change, departure->packet);
}

static void map_range(struct space *space, const Heap_packet *packet)
{
    struct departure departure = {space, CHANGE_OVERWRITTEN, packet};
    range_set_remove(&space->mappings, packet->address, packet->size, range_departs, &departure);
    bool remaps_file =
        id_map_remove(&space->remapping_files, packet->thread) && (packet->flags & EXP_FLAG_PAIRED);
    struct block block =
        describe_block(space, packet, remaps_file || (packet->flags & EXP_FLAG_FILE_BACKED));
    block.sampled = false;
    block.size = MIN(block.size, UINT64_MAX - block.address);
    if (block.size == 0)
        return;
    range_set_add(&space->mappings, (struct range){block.address, block.size,
                                                   (uint64_t)block.site << 32 | block.thread});
    arrive(space, &block, packet);
}

static void unmap_range(struct space *space, const Heap_packet *packet)
{
    struct range range = {.start = packet->address, .size = packet->size};
    const struct range *found = range_set_find(&space->mappings, range.start);
    if (found && range.size == 0)
        range = *found;
    if (found && (packet->flags & EXP_FLAG_PAIRED) &&
        space->heap->model->sites[found->value >> 32].file_backed)
        id_map_put(&space->remapping_files, packet->thread, true);
    /* The loader and libc map much that we never see, so this is never unexpected. */
    struct departure departure = {space, CHANGE_FREED, packet};
    if (!range_set_remove(&space->mappings, range.start, range.size, range_departs, &departure))
        space->ledger->unknown_frees++;
}

HOT void apply(struct process_heap *heap, const Heap_packet *packet)
{
    uint32_t type = packet->type, flags = packet->flags;
    if (unlikely(exp_flags_kind(flags) >= EXP_KIND_COUNT || type > EXP_HEAP_UNMAP))
        return;
    struct space *space = &heap->spaces[exp_flags_kind(flags)];
    bool releases = type == EXP_HEAP_FREE || type == EXP_HEAP_UNMAP;
    if (unlikely((flags & EXP_FLAG_FAILED) ||
                 (!packet->address && !releases && type != EXP_HEAP_MAP))) {
        space->ledger->failed_calls[exp_flags_entry(flags)]++;
        return;
    }
    /* A pair is one call, which its second packet counts. */
    space->ledger->calls[exp_flags_entry(flags)] += !(releases && (flags & EXP_FLAG_PAIRED));
    if (type == EXP_HEAP_FREE) {
        release(space, packet->address, packet);
    } else if (unlikely(type == EXP_HEAP_MAP)) {
        map_range(space, packet);
    } else if (unlikely(type == EXP_HEAP_UNMAP)) {
        unmap_range(space, packet);
    } else {
        if (type == EXP_HEAP_REALLOC)
            release(space, packet->old_address, packet);
        allocate(space, packet);
    }
}

void process_heap_apply(struct process_heap *heap, const Heap_packet *packets, size_t count)
{
    find_levels(heap);
    const struct live_table *busiest = &heap->spaces[EXP_KIND_MALLOC].blocks;
    if (heap->spaces[EXP_KIND_JAVA].blocks.mask > busiest->mask)
        busiest = &heap->spaces[EXP_KIND_JAVA].blocks;
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_DISTANCE < count)
            live_table_prefetch(busiest, packets[i + PREFETCH_DISTANCE].address);
        apply(heap, &packets[i]);
    }
}

static void end_space(struct space *space, uint64_t time)
{
    Heap_packet end = {.time = time};
    for (size_t i = 0; space->blocks.slots && i <= space->blocks.mask; i++) {
        const struct block *block = &space->blocks.slots[i];
        if (block->address)
            depart(space, block, weigh(space, block, CHANGE_LEAKED), CHANGE_LEAKED, &end);
    }
    range_set_clear(&space->mappings, range_departs,
                    &(struct departure){space, CHANGE_LEAKED, &end});
    if (space->unknown_frees && !expects_unknown_frees(space->heap->source))
        space->ledger->unexpected_frees += space->unknown_frees;
    live_table_clear(&space->blocks);
    id_map_clear(&space->sites[0]);
    id_map_clear(&space->sites[1]);
    id_map_clear(&space->threads);
    id_map_clear(&space->remapping_files);
}

void process_heap_end(struct process_heap *heap, uint64_t time)
{
    find_levels(heap);
    for (size_t kind = 0; kind < EXP_KIND_COUNT; kind++)
        end_space(&heap->spaces[kind], time);
    stack_loader_destroy(heap->loader);
    free(heap);
}
