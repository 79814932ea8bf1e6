#include "analyzer/replay/heap_end.h"

#include "analyzer/replay/gaps.h"

#include <stdlib.h>

void heap_class_all(struct process_heap *heap, enum reach reach)
{
    struct live_table *table = &heap->spaces[EXP_KIND_MALLOC].blocks;
    for (size_t i = 0; table->slots && i <= table->mask; i++)
        table->slots[i].reach = reach;
}

static uint32_t lost_cohort(struct process_heap *heap, uint32_t former, uint32_t head_site,
                            bool precedes_exit)
{
    uint64_t key = (uint64_t)former << 32 | head_site << 1 | precedes_exit;
    if (!id_map_get(&heap->lost_cohorts, key)) {
        struct cohort cohort = heap->cohorts[former];
        cohort.head_site = head_site;
        cohort.precedes_exit = precedes_exit;
        id_map_put(&heap->lost_cohorts, key, heap_add_cohort(heap, cohort) + 1);
    }
    return (uint32_t)(id_map_get(&heap->lost_cohorts, key) - 1);
}

void heap_reclass(struct process_heap *heap, uint64_t address, enum reach reach, uint32_t head_site,
                  bool precedes_exit)
{
    struct block *block = live_table_find(&heap->spaces[EXP_KIND_MALLOC].blocks, address);
    /* In a trace that went on, one without a class is a later block at that address. */
    if (!block || (block->reach == REACH_UNKNOWN && !heap->is_closed && !heap->is_listed))
        return;
    block->reach = reach;
    if (reach_is_lost(reach))
        block->cohort = lost_cohort(heap, block->cohort, head_site, precedes_exit);
}

static void book_class(struct space *space, const struct block *block, const struct ending *ending)
{
    struct process_heap *heap = space->heap;
    struct model *model = heap->model;
    const struct cohort *cohort = &heap->cohorts[block->cohort];
    if (block->reach != REACH_UNKNOWN) {
        classes_add(&model_site_extras(model, heap->origins[block->origin].site)->classes,
                    block->reach, block->size);
        classes_add(&model->threads[cohort->thread].classes, block->reach, block->size);
    }
    space->ledger->blocks_by_reach[block->reach]++;
    struct process_scan *last = &model->processes[ending->process].scan;
    bool has_older_class = block->reach != REACH_UNKNOWN && !last->has_classes;
    (has_older_class ? &model->processes[heap->process].scan : last)->leaked_blocks++;
    model->has_classes |= block->reach != REACH_UNKNOWN;
    if (reach_is_lost(block->reach))
        lost_structures_add(&model_site_extras(model, cohort->head_site)->heads, block->reach,
                            block->size, cohort->precedes_exit);
}

static enum model_change fate(struct space *space, const struct block *block, struct amount amount,
                              const struct ending *ending)
{
    struct process_heap *heap = space->heap;
    if (ending->change != CHANGE_LEAKED || block->hidden)
        return ending->change;
    return model_book_leak(heap->model, heap->origins[block->origin].site, amount, heap->process,
                           ending->is_unfinished);
}

static void let_block_go(struct space *space, const struct block *block,
                         const struct ending *ending)
{
    enum model_change change = fate(space, block, heap_amount(space->heap, block), ending);
    if (block->sampled && change == CHANGE_LEAKED && !block->hidden)
        variances_add_leak(&space->ledger->variances, heap_byte_variance(space->heap, block->size),
                           ending->is_unfinished);
    space_depart(space, block, space_weigh(space, block, change), change,
                 &(Heap_packet){.time = ending->time});
    if (change == CHANGE_LEAKED && !block->hidden && space->kind == EXP_KIND_MALLOC)
        book_class(space, block, ending);
}

struct farewell {
    struct space *space;
    const struct ending *ending;
};

static void let_range_go(void *context, const struct range *taken, unsigned remainders)
{
    const struct farewell *farewell = context;
    struct block block = block_of(taken);
    struct amount amount = range_amount(taken, remainders);
    space_depart(farewell->space, &block, amount,
                 fate(farewell->space, &block, amount, farewell->ending),
                 &(Heap_packet){.time = farewell->ending->time, .type = EXP_HEAP_UNMAP});
}

void heap_let_go(struct process_heap *heap, enum exp_kind kind, uint64_t address, uint64_t size,
                 const struct ending *ending)
{
    struct space *space = &heap->spaces[kind];
    const struct block *block = live_table_find(&space->blocks, address);
    heap_find_levels(heap);
    if (block) {
        let_block_go(space, block, ending);
        live_table_remove(&space->blocks, block);
    } else {
        range_set_remove(&space->mappings, address, size, let_range_go,
                         &(struct farewell){space, ending});
    }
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

void heap_close(struct process_heap *heap)
{
    heap->is_closed = true;
    /* Until they were judged, the wrong frees passed for those of earlier blocks. */
    struct space *blocks = &heap->spaces[EXP_KIND_MALLOC];
    uint64_t wrong = free_judge_end(&heap->judge);
    wrong = MIN(wrong, blocks->earlier_frees);
    blocks->ledger->earlier_frees -= wrong;
    blocks->ledger->unknown_frees += wrong;
    stretches_clear(&heap->stretches);
    heap_renew_cohorts(heap);
    for (struct space *space = heap->spaces; space < heap->spaces + EXP_KIND_COUNT; space++) {
        name_threads(space);
        if (space->unknown_frees && !expects_unknown_frees(heap->source))
            space->ledger->unexpected_frees += space->unknown_frees;
        id_map_clear(&space->threads);
        id_map_clear(&space->remapping_files);
    }
}

void heap_destroy(struct process_heap *heap, const struct ending *ending)
{
    heap_find_levels(heap);
    for (struct space *space = heap->spaces; space < heap->spaces + EXP_KIND_COUNT; space++) {
        struct live_walk walk = {.table = &space->blocks};
        for (const struct block *block; (block = live_walk_next(&walk));)
            let_block_go(space, block, ending);
        live_table_clear(&space->blocks);
        territory_clear(&space->territory);
        range_set_clear(&space->mappings, let_range_go, &(struct farewell){space, ending});
        dense_map_clear(&space->origins[0]);
        dense_map_clear(&space->origins[1]);
    }
    dense_map_clear(&heap->origin_numbers);
    stack_loader_destroy(heap->loader);
    id_map_clear(&heap->lost_cohorts);
    id_map_clear(&heap->functions_seen);
    free(heap->at_shutdown);
    free(heap->graves);
    free(heap->open_forks);
    free(heap->cohorts);
    free(heap->unseen);
    free(heap->origins);
    free(heap);
}
