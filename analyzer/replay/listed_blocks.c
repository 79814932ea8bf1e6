#include "analyzer/replay/listed_blocks.h"

#include "analyzer/replay/process_heap.h"
#include "experiments/base/order.h"
#include "experiments/read/statistics.h"

#include <stdlib.h>

static struct block block_from(struct process_heap *heap, const struct exp_stats_block *listed,
                               uint32_t cohort)
{
    uint32_t origin = process_heap_origin(heap, listed->stack, listed->time);
    return (struct block){.address = listed->address,
                          .size = listed->size,
                          .origin = origin,
                          .family = FAMILY_ANY,
                          .cohort = cohort,
                          .hidden = heap->unseen || heap->origins[origin].hidden,
                          .sampled = (listed->flags & EXP_STATS_SAMPLED) != 0};
}

struct visit {
    const struct member *member;
    const struct member *heir; /* or NULL */
    uint64_t time;
    live_block_visitor *visit;
    void *context;
};

static void visit_listed(const struct exp_stats_block *listed, void *context)
{
    const struct visit *visit = context;
    if (listed->time >= visit->time ||
        (visit->heir &&
         member_has_released(visit->heir, visit->member, EXP_KIND_MALLOC, listed->address)))
        return;
    struct process_heap *heap = visit->member->heap;
    struct block block = block_from(heap, listed, 0);
    visit->visit(visit->context, &(struct live_block){.address = block.address,
                                                      .size = block.size,
                                                      .amount = heap_amount(heap, &block),
                                                      .site = heap->origins[block.origin].site,
                                                      .time = listed->time,
                                                      .hidden = block.hidden});
}

static void visit_all(struct visit visit)
{
    struct exp_error ignored;
    exp_stats_each_block(visit.member->source->directory, 0, visit_listed, &visit, &ignored);
}

void listed_each_block(const struct member *member, uint64_t time, live_block_visitor *visit,
                       void *context)
{
    visit_all((struct visit){member, NULL, time, visit, context});
}

void listed_each_inherited(const struct member *member, live_block_visitor *visit, void *context)
{
    for (const struct member *child = member; child->fork; child = child->parent)
        visit_all((struct visit){child->parent, member, child->fork_time, visit, context});
}

static uint32_t forks_before(const struct member *member, uint64_t time)
{
    return (uint32_t)COUNT_LEADING(i, member->child_count, member->children[i]->fork_time <= time);
}

static void put_listed(const struct exp_stats_block *listed, void *context)
{
    const struct member *member = context;
    struct process_heap *heap = member->heap;
    struct block block = block_from(heap, listed, forks_before(member, listed->time));
    if (block.address)
        *live_table_claim(&heap->spaces[EXP_KIND_MALLOC].blocks, block.address) = block;
}

void listed_fill_heap(struct member *member)
{
    struct process_heap *heap = member->heap;
    struct exp_error ignored;
    /* It has one cohort, for all its threads. Now there is one for each number of forks. */
    while (heap->cohort_count <= heap->forks) {
        struct cohort next = {heap->cohorts[0].thread, .forks = (uint32_t)heap->cohort_count};
        heap_add_cohort(heap, next);
    }
    heap->is_listed = true;
    exp_stats_each_block(member->source->directory, 0, put_listed, member, &ignored);
}

static void add_release(uint64_t address, uint64_t time, void *context)
{
    struct release_list *list = context;
    *MEM_APPEND(list->items, list->count) = (struct listed_release){time, address};
}

static void read_releases(struct member *member)
{
    struct release_list *list = &member->listed_releases;
    struct exp_error ignored;
    *list = (struct release_list){list->items, .read_at = member->last_seen};
    exp_stats_each_release(member->source->directory, add_release, list, &ignored);
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_uint64);
}

void listed_take_releases(struct member *member, uint64_t time)
{
    struct release_list *list = &member->listed_releases;
    if (!member->fork || !exp_stats_is_all(member->source))
        return;
    if (list->read_at != member->last_seen)
        read_releases(member);
    for (; list->next < list->count && list->items[list->next].time <= time; list->next++)
        member->heap->release_inherited(member, &(Heap_packet){
                                                    .type = EXP_HEAP_FREE,
                                                    .time = list->items[list->next].time,
                                                    .address = list->items[list->next].address,
                                                });
}
