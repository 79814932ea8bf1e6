#include "analyzer/replay/process_heap.h"

#include "analyzer/replay/free_judge.h"
#include "analyzer/replay/gaps.h"
#include "analyzer/replay/live_table.h"
#include "experiments/base/dense_map.h"
#include "experiments/base/likely.h"
#include "experiments/base/range_set.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define HOT static inline __attribute__((always_inline))

enum { PREFETCH_DISTANCE = 12 };

/* One kind of memory in one process. */
struct space {
    struct process_heap *heap;
    enum exp_kind kind;
    struct ledger *ledger;
    struct live_table blocks;
    struct range_set mappings;   /* see range_of */
    struct dense_map origins[2]; /* stack id -> 1 + origin; the second is for file-backed memory */
    struct id_map threads;       /* thread id -> 1 + its index in the model */
    struct id_map remapping_files; /* threads between the halves of a file's mremap */
    uint64_t unknown_frees;
    struct amount clock; /* kept only for listeners */
};

struct process_heap {
    struct model *model;
    struct exp_process *source;
    uint32_t process;
    uint64_t start_time;
    struct stack_loader *loader;
    uint64_t sites_valid_until;
    struct origin *origins;
    size_t origin_count;
    struct dense_map origin_numbers; /* site -> 1 + origin */
    struct checkpoints checkpoints;
    uint64_t last_time;
    bool filters; /* the selection may hide blocks */
    uint64_t window_start;
    /* Set anew for each batch, because the model's arrays move. */
    struct level *own_levels, *tree_levels;
    struct space spaces[EXP_KIND_COUNT];
    struct free_judge judge;
    struct ledger *unseen; /* for a hidden process, which is replayed only for its children */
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
    if (model->processes[process].hidden)
        heap->unseen = mem_zeroed(1, sizeof *heap->unseen);
    heap->filters = heap->unseen || selection_hides_blocks(model->selection);
    heap->window_start = model->experiments[model->processes[process].experiment].window.from;
    heap->loader = stack_loader_create(&model->tree, source);
    heap->judge =
        (struct free_judge){model, process, source, heap->loader, .start_time = start_time};
    for (enum exp_kind kind = 0; kind < EXP_KIND_COUNT; kind++)
        heap->spaces[kind] =
            (struct space){.heap = heap,
                           .kind = kind,
                           .ledger = heap->unseen ? heap->unseen : &model->ledgers[kind]};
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

static uint32_t find_origin(struct process_heap *heap, uint32_t site)
{
    struct model *model = heap->model;
    uint64_t number = dense_map_get(&heap->origin_numbers, site);
    if (number)
        return (uint32_t)(number - 1);
    *MEM_APPEND(heap->origins, heap->origin_count) = (struct origin){
        .site = site,
        .hidden = !selection_has_stack(model->selection, &model->tree, model->sites[site].stack,
                                       &model->selected_frames),
    };
    dense_map_put(&heap->origin_numbers, site, heap->origin_count);
    return (uint32_t)(heap->origin_count - 1);
}

static uint32_t load_origin(struct space *space, const Heap_packet *packet, bool file_backed)
{
    struct process_heap *heap = space->heap;
    if (packet->time > heap->sites_valid_until)
        for (size_t i = 0; i < EXP_KIND_COUNT * 2; i++)
            dense_map_clear(&heap->spaces[i / 2].origins[i % 2]);
    uint32_t stack = stack_loader_find(heap->loader, packet->stack, packet->time);
    heap->sites_valid_until = stack_loader_valid_until(heap->loader);
    uint32_t origin = find_origin(heap, model_site(heap->model, stack, space->kind, file_backed));
    dense_map_put(&space->origins[file_backed], packet->stack, origin + 1);
    return origin;
}

static uint32_t add_thread(struct space *space, uint32_t id)
{
    struct model *model = space->heap->model;
    *MEM_APPEND(model->threads, model->thread_count) = (struct model_thread){
        .process = space->heap->process, .id = id, .kind = (uint8_t)space->kind};
    id_map_put(&space->threads, id, model->thread_count);
    return (uint32_t)(model->thread_count - 1);
}

static struct block filtered(const struct process_heap *heap, struct block block,
                             const Heap_packet *packet)
{
    bool passes = !heap->unseen && !heap->origins[block.origin].hidden &&
                  selection_has_packet(heap->model->selection, packet);
    block.is_early = passes && model_time(heap, packet->time) < heap->window_start;
    block.hidden = !passes || block.is_early;
    return block;
}

HOT struct block describe_block(struct space *space, const Heap_packet *packet, bool file_backed)
{
    uint64_t number = dense_map_get(&space->origins[file_backed], packet->stack);
    uint64_t thread = id_map_get(&space->threads, packet->thread);
    bool known = number && packet->time <= space->heap->sites_valid_until;
    uint32_t origin =
        unlikely(!known) ? load_origin(space, packet, file_backed) : (uint32_t)(number - 1);
    struct block block = {
        .address = packet->address,
        .size = packet->size,
        .origin = origin,
        .family = family_of(exp_flags_entry(packet->flags)),
        .thread = unlikely(!thread) ? add_thread(space, packet->thread) : (uint32_t)(thread - 1),
        .sampled = (packet->flags & EXP_FLAG_SAMPLED) != 0,
    };
    return unlikely(space->heap->filters) ? filtered(space->heap, block, packet) : block;
}

/* A sample drawn with probability p stands for 1/p blocks, with a variance of (1 - p) / p^2. */
static double sample_weight(const struct process_heap *heap, uint64_t size)
{
    double mean = (double)heap->source->sample_bytes;
    return mean > 0 ? MIN(0x1p62 / ONE_BLOCK, -1 / expm1(-MAX((double)size, 1) / mean)) : 1;
}

static struct amount weighted(double weight, uint64_t size)
{
    return (struct amount){llround(weight * ONE_BLOCK),
                           llround(MIN(weight * (double)size, 0x1p62))};
}

static struct amount amount_of(const struct process_heap *heap, const struct block *block)
{
    return block->sampled ? weighted(sample_weight(heap, block->size), block->size)
                          : (struct amount){ONE_BLOCK, (int64_t)block->size};
}

static struct amount weigh_sample(struct space *space, uint64_t size, enum model_change change)
{
    double weight = sample_weight(space->heap, size), bytes = (double)size;
    double variance = weight * (weight - 1), byte_variance = variance * bytes * bytes;
    struct variances *variances = &space->ledger->variances;
    variances->live += change == CHANGE_ALLOCATED ? byte_variance : -byte_variance;
    if (change == CHANGE_ALLOCATED) {
        variances->allocs += variance;
        variances->bytes += byte_variance;
    } else if (change == CHANGE_LEAKED) {
        variances->leaked += byte_variance;
    }
    return weighted(weight, size);
}

HOT struct amount weigh(struct space *space, const struct block *block, enum model_change change)
{
    if (unlikely(block->sampled) && !block->hidden)
        return weigh_sample(space, block->size, change);
    return (struct amount){ONE_BLOCK, (int64_t)block->size};
}

static void tell_listeners(const struct space *space, struct block block, enum model_change change,
                           struct amount amount, const Heap_packet *packet)
{
    const struct model *model = space->heap->model;
    uint32_t site = space->heap->origins[block.origin].site;
    struct model_event event = {
        .change = change,
        .kind = space->kind,
        .site = site,
        .stack = model->sites[site].stack,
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
        .is_mapping = packet->type == EXP_HEAP_MAP || packet->type == EXP_HEAP_UNMAP,
        .reach = block.reach,
        .epoch = space->ledger->epoch,
        .clock = space->clock,
    };
    MODEL_NOTIFY(model, changed, &event);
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

HOT void arrive(struct space *space, const struct block *block, const Heap_packet *packet)
{
    struct process_heap *heap = space->heap;
    struct model *model = heap->model;
    struct ledger *ledger = space->ledger;
    if (unlikely(model->listener_count))
        amount_add(&space->clock, amount_of(heap, block));
    if (unlikely(block->hidden))
        return;
    struct amount amount = weigh(space, block, CHANGE_ALLOCATED);
    struct origin *origin = &heap->origins[block->origin];
    origin->live += (uint64_t)amount.bytes;
    ledger->calls[exp_flags_entry(packet->flags)]++;
    account_credit(&model->sites[origin->site].account, ledger->epoch, amount);
    account_credit(&model->threads[block->thread].account, ledger->epoch, amount);
    uint64_t time = model_time(heap, packet->time);
    raise_level(&heap->own_levels[space->kind], (uint64_t)amount.bytes, time);
    bool is_peak = raise_level(&heap->tree_levels[space->kind], (uint64_t)amount.bytes, time);
    if (unlikely(model->listener_count))
        tell_listeners(space, *block, CHANGE_ALLOCATED, amount, packet);
    if (is_peak) {
        ledger->epoch++;
        ledger->variances.at_peak = ledger->variances.live;
    }
}

HOT void depart(struct space *space, const struct block *block, struct amount amount,
                enum model_change change, const Heap_packet *packet)
{
    struct process_heap *heap = space->heap;
    struct model *model = heap->model;
    if (unlikely(block->hidden))
        return;
    struct origin *origin = &heap->origins[block->origin];
    origin->live -= (uint64_t)amount.bytes;
    account_debit(&model->sites[origin->site].account, space->ledger->epoch, amount, change);
    account_debit(&model->threads[block->thread].account, space->ledger->epoch, amount, change);
    heap->own_levels[space->kind].live -= (uint64_t)amount.bytes;
    heap->tree_levels[space->kind].live -= (uint64_t)amount.bytes;
    if (unlikely(model->listener_count))
        tell_listeners(space, *block, change, amount_negated(amount), packet);
}

static void note_mismatch(struct space *space, struct block block, const Heap_packet *packet)
{
    struct process_heap *heap = space->heap;
    if (space->kind == EXP_KIND_MALLOC && (!block.hidden || block.is_early))
        free_judge_mismatch(&heap->judge, heap->origins[block.origin].site, block.family,
                            block.size, packet);
}

/* Returns whether the call counts: under a filter, only that on a selected block does. */
HOT bool release(struct space *space, uint64_t address, const Heap_packet *packet)
{
    struct block block;
    if (live_table_take(&space->blocks, address, &block)) {
        depart(space, &block, weigh(space, &block, CHANGE_FREED), CHANGE_FREED, packet);
        if (unlikely(block.family != family_of(exp_flags_entry(packet->flags))))
            note_mismatch(space, block, packet);
        return !block.hidden;
    }
    if (address && space->kind == EXP_KIND_MALLOC)
        free_judge_unknown(&space->heap->judge, address);
    space->unknown_frees += address != 0;
    space->ledger->unknown_frees += address != 0;
    return !space->heap->filters;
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

/* How a live block leaves at the end. */
static enum model_change fate(struct space *space, const struct block *block,
                              enum model_change change, struct amount amount)
{
    struct model *model = space->heap->model;
    if (change != CHANGE_LEAKED || block->hidden || !model->selection->suppression_files.count)
        return change;
    size_t rule = model_suppressing_rule(model, space->heap->origins[block->origin].site);
    if (rule)
        amount_add(&model->suppressed[(rule - 1) * EXP_KIND_COUNT + space->kind], amount);
    return rule ? CHANGE_DROPPED : CHANGE_LEAKED;
}

static struct range range_of(const struct block *block)
{
    return (struct range){block->address, block->size,
                          (uint64_t)block->origin << 32 | (uint64_t)block->thread << 1 |
                              block->hidden};
}

static struct block block_of(const struct range *range)
{
    return (struct block){.address = range->start,
                          .size = range->size,
                          .origin = (uint32_t)(range->value >> 32),
                          .thread = (uint32_t)range->value >> 1,
                          .hidden = range->value & 1};
}

static void range_departs(void *context, const struct range *taken, unsigned remainders)
{
    const struct departure *departure = context;
    struct block block = block_of(taken);
    struct amount amount = {(1 - (int64_t)remainders) * ONE_BLOCK, (int64_t)taken->size};
    depart(departure->space, &block, amount,
           fate(departure->space, &block, departure->change, amount), departure->packet);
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
    range_set_add(&space->mappings, range_of(&block));
    arrive(space, &block, packet);
}

/* Returns what release does. */
static bool unmap_range(struct space *space, const Heap_packet *packet)
{
    struct range range = {.start = packet->address, .size = packet->size};
    const struct range *found = range_set_find(&space->mappings, range.start);
    if (found && range.size == 0)
        range = *found;
    struct process_heap *heap = space->heap;
    bool counts = found ? !block_of(found).hidden : !heap->filters;
    if (found && (packet->flags & EXP_FLAG_PAIRED) &&
        heap->model->sites[heap->origins[block_of(found).origin].site].file_backed)
        id_map_put(&space->remapping_files, packet->thread, true);
    /* The loader and libc map much that we never see, so this is never unexpected. */
    struct departure departure = {space, CHANGE_FREED, packet};
    if (!range_set_remove(&space->mappings, range.start, range.size, range_departs, &departure))
        space->ledger->unknown_frees++;
    return counts;
}

static void take_checkpoint(struct process_heap *heap, uint64_t time)
{
    if (model_time(heap, time) >= heap->window_start)
        checkpoints_take(&heap->checkpoints, time, heap->origins, heap->origin_count);
}

HOT void apply(struct process_heap *heap, const Heap_packet *packet)
{
    uint32_t type = packet->type, flags = packet->flags;
    if (unlikely(exp_flags_kind(flags) >= EXP_KIND_COUNT || type > EXP_HEAP_UNMAP)) {
        if (type == EXP_HEAP_GENERATION)
            heap->model->processes[heap->process].generation = packet->size;
        return;
    }
    if (unlikely(packet->time >= heap->checkpoints.next_time))
        take_checkpoint(heap, packet->time);
    struct space *space = &heap->spaces[exp_flags_kind(flags)];
    bool releases = type == EXP_HEAP_FREE || type == EXP_HEAP_UNMAP;
    if (unlikely((flags & EXP_FLAG_FAILED) ||
                 (!packet->address && !releases && type != EXP_HEAP_MAP))) {
        space->ledger->failed_calls[exp_flags_entry(flags)] +=
            !heap->filters || !describe_block(space, packet, false).hidden;
        return;
    }
    if (releases) {
        bool counts = type == EXP_HEAP_FREE ? release(space, packet->address, packet)
                                            : unmap_range(space, packet);
        /* A pair is one call, which its second packet counts. */
        space->ledger->calls[exp_flags_entry(flags)] += counts && !(flags & EXP_FLAG_PAIRED);
    } else if (unlikely(type == EXP_HEAP_MAP)) {
        map_range(space, packet);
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
    if (count)
        heap->last_time = packets[count - 1].time;
}

struct block_visitor {
    const struct process_heap *heap;
    void (*visit)(void *context, const struct live_block *block);
    void *context;
};

static void visit_block(const struct block_visitor *visitor, struct block block)
{
    visitor->visit(visitor->context,
                   &(struct live_block){block.address, block.size, amount_of(visitor->heap, &block),
                                        visitor->heap->origins[block.origin].site, block.hidden,
                                        block.is_early});
}

static void visit_range(void *visitor, const struct range *range)
{
    visit_block(visitor, block_of(range));
}

void process_heap_each_block(struct process_heap *heap, enum exp_kind kind,
                             void (*visit)(void *context, const struct live_block *block),
                             void *context)
{
    struct block_visitor visitor = {heap, visit, context};
    const struct space *space = &heap->spaces[kind];
    for (size_t i = 0; space->blocks.slots && i <= space->blocks.mask; i++)
        if (space->blocks.slots[i].address)
            visit_block(&visitor, space->blocks.slots[i]);
    range_set_each(&space->mappings, visit_range, &visitor);
}

bool process_heap_find_mapping(const struct process_heap *heap, uint64_t address, uint32_t *site)
{
    const struct range *found = range_set_find(&heap->spaces[EXP_KIND_MMAP].mappings, address);
    if (found)
        *site = heap->origins[block_of(found).origin].site;
    return found;
}

const struct id_map *process_heap_unknown_frees(const struct process_heap *heap)
{
    return &heap->judge.unknown;
}

uint64_t process_heap_last_time(const struct process_heap *heap)
{
    return heap->last_time;
}

void process_heap_class_all(struct process_heap *heap, enum reach reach)
{
    struct live_table *table = &heap->spaces[EXP_KIND_MALLOC].blocks;
    for (size_t i = 0; table->slots && i <= table->mask; i++)
        table->slots[i].reach = reach;
}

bool process_heap_reclass(struct process_heap *heap, uint64_t address, enum reach reach)
{
    struct block *block = live_table_slot(&heap->spaces[EXP_KIND_MALLOC].blocks, address);
    if (!block->address || block->reach == REACH_UNKNOWN)
        return false;
    block->reach = reach;
    return true;
}

static void book_class(struct space *space, const struct block *block)
{
    struct process_heap *heap = space->heap;
    struct model *model = heap->model;
    account_add_class(&model->sites[heap->origins[block->origin].site].account, block->reach,
                      block->size);
    account_add_class(&model->threads[block->thread].account, block->reach, block->size);
    space->ledger->blocks_by_reach[block->reach]++;
    model->processes[heap->process].scan.leaked_blocks++;
}

static void name_threads(const struct space *space)
{
    for (size_t i = 0; i < space->threads.capacity; i++) {
        if (!space->threads.slots[i].value)
            continue;
        struct model *model = space->heap->model;
        struct model_thread *thread = &model->threads[space->threads.slots[i].value - 1];
        thread->name = string_set_intern(&model->tree.strings,
                                         exp_thread_name(space->heap->source, thread->id));
    }
}

static void end_space(struct space *space, uint64_t time, enum model_change change)
{
    Heap_packet end = {.time = time};
    for (size_t i = 0; space->blocks.slots && i <= space->blocks.mask; i++) {
        const struct block *block = &space->blocks.slots[i];
        if (!block->address)
            continue;
        enum model_change own = fate(space, block, change, amount_of(space->heap, block));
        depart(space, block, weigh(space, block, own), own, &end);
        if (own == CHANGE_LEAKED && !block->hidden && space->kind == EXP_KIND_MALLOC)
            book_class(space, block);
    }
    end.type = EXP_HEAP_UNMAP;
    range_set_clear(&space->mappings, range_departs, &(struct departure){space, change, &end});
    if (space->unknown_frees && !expects_unknown_frees(space->heap->source))
        space->ledger->unexpected_frees += space->unknown_frees;
    live_table_clear(&space->blocks);
    dense_map_clear(&space->origins[0]);
    dense_map_clear(&space->origins[1]);
    id_map_clear(&space->threads);
    id_map_clear(&space->remapping_files);
}

void process_heap_end(struct process_heap *heap, uint64_t time, enum model_change change)
{
    free_judge_end(&heap->judge, heap->last_time);
    find_levels(heap);
    for (uint32_t i = 0; change == CHANGE_LEAKED && i < heap->origin_count; i++) {
        const struct origin *origin = &heap->origins[i];
        if (origin->live && model_suppressing_rule(heap->model, origin->site))
            continue;
        struct trend trend =
            checkpoints_trend(&heap->checkpoints, i, origin->live, heap->last_time);
        trend_add(&heap->model->sites[origin->site].trend, &trend);
    }
    for (size_t kind = 0; kind < EXP_KIND_COUNT; kind++) {
        name_threads(&heap->spaces[kind]);
        end_space(&heap->spaces[kind], time, change);
    }
    checkpoints_deinit(&heap->checkpoints);
    dense_map_clear(&heap->origin_numbers);
    free(heap->unseen);
    free(heap->origins);
    stack_loader_destroy(heap->loader);
    free(heap);
}
