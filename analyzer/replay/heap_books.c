#include "analyzer/replay/heap_books.h"

#include <math.h>

void heap_find_levels(struct process_heap *heap)
{
    struct model_process *process = &heap->model->processes[heap->process];
    heap->own_levels = process->levels;
    heap->tree_levels = heap->model->experiments[process->experiment].levels;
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

struct amount heap_sample_amount(const struct process_heap *heap, uint64_t size)
{
    return weighted(sample_weight(heap, size), size);
}

double heap_byte_variance(const struct process_heap *heap, uint64_t size)
{
    double weight = sample_weight(heap, size);
    return weight * (weight - 1) * (double)size * (double)size;
}

struct amount space_weigh_sample(struct space *space, uint64_t size, enum model_change change)
{
    double weight = sample_weight(space->heap, size);
    double byte_variance = heap_byte_variance(space->heap, size);
    struct variances *variances = &space->ledger->variances;
    variances->live += change == CHANGE_ALLOCATED ? byte_variance : -byte_variance;
    if (change == CHANGE_ALLOCATED) {
        variances->allocs += weight * (weight - 1);
        variances->bytes += byte_variance;
    }
    return weighted(weight, size);
}

uint32_t heap_add_cohort(struct process_heap *heap, struct cohort cohort)
{
    if (heap->cohort_count >> COHORT_BITS)
        mem_exhausted();
    *MEM_APPEND(heap->cohorts, heap->cohort_count) = cohort;
    return (uint32_t)(heap->cohort_count - 1);
}

void heap_renew_cohorts(struct process_heap *heap)
{
    for (size_t kind = 0; kind < EXP_KIND_COUNT; kind++) {
        id_map_clear(&heap->spaces[kind].cohorts);
        heap->spaces[kind].last_thread = 0;
    }
}

void heap_advance(struct process_heap *heap, uint64_t time)
{
    stretches_advance(&heap->stretches, time, heap->origins, heap->origin_count);
    if (heap_is_collected(heap) && stretches_have_begun(&heap->stretches))
        heap_renew_cohorts(heap);
}

void space_tell_listeners(const struct space *space, const struct block *block,
                          enum model_change change, struct amount amount, const Heap_packet *packet)
{
    const struct model *model = space->heap->model;
    uint32_t site = space->heap->origins[block->origin].site;
    if (space->heap->is_listed) {
        struct model_restatement restatement = {.site = site,
                                                .time = model_time(space->heap, packet->time),
                                                .live_bytes = amount.bytes,
                                                .is_leaving = change >= CHANGE_LEAKED};
        MODEL_NOTIFY(model, restated, &restatement);
        return;
    }
    struct model_event event = {
        .change = change,
        .kind = space->kind,
        .site = site,
        .stack = model->sites[site].stack,
        .thread = space->heap->cohorts[block->cohort].thread,
        .process = space->heap->process,
        .time = model_time(space->heap, packet->time),
        .address = block->address,
        .size = block->size,
        .amount = amount,
        .resizes = change != CHANGE_OVERWRITTEN &&
                   ((packet->flags & EXP_FLAG_PAIRED) ||
                    (packet->type == EXP_HEAP_REALLOC && packet->old_address)),
        .caller = packet->thread,
        .is_mapping = packet->type == EXP_HEAP_MAP || packet->type == EXP_HEAP_UNMAP,
        .reach = block->reach,
        .epoch = space->ledger->epoch,
        .clock = space->clock,
    };
    if (space->blocks.tags && !event.is_mapping)
        event.tag = &space->blocks.tags[block - space->blocks.slots];
    MODEL_NOTIFY(model, changed, &event);
}
