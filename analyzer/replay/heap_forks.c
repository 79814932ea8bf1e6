#include "analyzer/replay/heap_forks.h"

#include "experiments/base/order.h"

#include <stdlib.h>

uint32_t heap_open_fork(struct process_heap *heap)
{
    heap_renew_cohorts(heap);
    heap->last_open_fork = ++heap->forks;
    return *MEM_APPEND(heap->open_forks, heap->open_fork_count) = heap->forks;
}

/* The position of the first open fork that has a higher number. */
static size_t open_fork_after(const struct process_heap *heap, uint32_t number)
{
    return COUNT_LEADING(i, heap->open_fork_count, heap->open_forks[i] <= number);
}

static void sweep_graves(struct process_heap *heap)
{
    size_t kept = 0;
    for (size_t i = 0; i < heap->grave_count; i++) {
        const struct grave *grave = &heap->graves[i];
        size_t first = open_fork_after(heap, heap->cohorts[grave->block.cohort].forks);
        if (first < heap->open_fork_count && heap->open_forks[first] <= grave->forks)
            heap->graves[kept++] = *grave;
    }
    heap->graves_after_sweep = heap->grave_count = kept;
}

void heap_close_fork(struct process_heap *heap, uint32_t fork)
{
    size_t next = open_fork_after(heap, fork);
    memmove(heap->open_forks + next - 1, heap->open_forks + next,
            (heap->open_fork_count - next) * sizeof *heap->open_forks);
    heap->last_open_fork =
        --heap->open_fork_count ? heap->open_forks[heap->open_fork_count - 1] : 0;
    if (!heap->open_fork_count)
        heap->graves_after_sweep = heap->grave_count = 0;
    else if (heap->grave_count > 2 * heap->graves_after_sweep)
        sweep_graves(heap);
}

struct visit {
    const struct process_heap *heap;
    uint32_t fork; /* only what was allocated before it */
    live_block_visitor *visit;
    void *context;
};

static void visit_block(const struct visit *visit, const struct block *block)
{
    if (visit->heap->cohorts[block->cohort].forks >= visit->fork)
        return;
    struct live_block described = heap_describe(visit->heap, *block);
    visit->visit(visit->context, &described);
}

static void visit_range(void *visit, const struct range *range)
{
    struct block block = block_of(range);
    visit_block(visit, &block);
}

void heap_each_forked(const struct process_heap *heap, uint32_t fork, enum exp_kind kind,
                      live_block_visitor *visit, void *context)
{
    struct visit own = {heap, fork, visit, context};
    const struct space *space = &heap->spaces[kind];
    struct live_walk walk = {.table = &space->blocks};
    for (const struct block *block; (block = live_walk_next(&walk));)
        visit_block(&own, block);
    range_set_each(&space->mappings, visit_range, &own);
    for (size_t i = 0; kind == EXP_KIND_MALLOC && fork <= heap->forks && i < heap->grave_count; i++)
        if (fork <= heap->graves[i].forks)
            visit_block(&own, &heap->graves[i].block);
}

void heap_each_block(const struct process_heap *heap, enum exp_kind kind, live_block_visitor *visit,
                     void *context)
{
    heap_each_forked(heap, heap->forks + 1, kind, visit, context);
}
