#include "analyzer/replay/survivors.h"

#include <stdlib.h>

/* Ruby starts a collection at the latest after 32 MiB from malloc, and ends it by the next. */
#define MOST_UNCOLLECTED_BYTES (64.0 * (1 << 20))
enum { QUARTERS = 4, LEAST_SHARE_OF_QUARTER = 8 };

bool origin_is_collected(const struct process_heap *heap, const struct origin *origin)
{
    enum exp_kind kind = heap->model->sites[origin->site].kind;
    return kind == EXP_KIND_JAVA || (kind == EXP_KIND_MALLOC && origin->part != PART_NATIVE &&
                                     heap->collections.frees_malloc_blocks);
}

/* Live statistics know neither single blocks nor collections. */
static bool has_births(const struct process_heap *heap)
{
    return !heap->is_restated;
}

static void add_births(struct survivors *survivors, const struct live_table *table, size_t *count)
{
    const struct process_heap *heap = survivors->heap;
    for (size_t i = 0; table->slots && i <= table->mask; i++) {
        const struct block *block = &table->slots[i];
        if (!block->address || block->hidden)
            continue;
        uint64_t row = id_map_get(&survivors->rows, block->origin);
        if (!row) {
            (void)MEM_APPEND(survivors->births, *count);
            id_map_put(&survivors->rows, block->origin, row = *count);
        }
        size_t stretch = stretch_at(&heap->stretches, heap->cohorts[block->cohort].work);
        survivors->births[row - 1].bytes[stretch] += (float)heap_amount(heap, block).bytes;
    }
}

struct survivors survivors_find(const struct process_heap *heap, uint64_t time)
{
    uint64_t horizon =
        has_births(heap) ? collections_horizon(&heap->collections, time) : UINT64_MAX;
    struct survivors survivors = {heap,
                                  .count = (uint32_t)stretch_at(&heap->stretches, horizon) + 1};
    size_t count = 0;
    add_births(&survivors, &heap->spaces[EXP_KIND_JAVA].blocks, &count);
    if (heap->collections.frees_malloc_blocks)
        add_births(&survivors, &heap->spaces[EXP_KIND_MALLOC].blocks, &count);
    return survivors;
}

void survivors_deinit(struct survivors *survivors)
{
    id_map_clear(&survivors->rows);
    free(survivors->births);
}

bool survivors_miss_most_work(const struct survivors *survivors)
{
    const struct process_heap *heap = survivors->heap;
    return has_births(heap)
               ? survivors->count < heap->stretches.count / 2
               : (double)heap->spaces[EXP_KIND_MALLOC].allocated.bytes < 2 * MOST_UNCOLLECTED_BYTES;
}

/* Without births, it must have more than its share of all the garbage that there can be; twice that
 * if it is known to make some. */
static float guess_survivors(const struct process_heap *heap, const struct origin *origin)
{
    double recent =
        MOST_UNCOLLECTED_BYTES / (double)MAX(heap->spaces[EXP_KIND_MALLOC].allocated.bytes, 1);
    double garbage = recent * (double)origin->allocated * (origin_frees(origin) ? 2 : 1);
    return (double)origin->live.blocks > garbage ? (float)origin->live.bytes : 0;
}

/* A leak's survivors are of all ages. A cache's are the latest, or the first and the latest. */
static bool are_of_all_ages(const float *older, const float *floors, uint32_t count)
{
    uint32_t last = count - 1, first = 0;
    while (first < last && !floors[first + 1] && !older[first + 1])
        first++;
    for (uint32_t quarter = 0; quarter < QUARTERS - 1; quarter++)
        if (older[first + (last - first) * (quarter + 1) / QUARTERS] -
                older[first + (last - first) * quarter / QUARTERS] <=
            older[last] / LEAST_SHARE_OF_QUARTER)
            return false;
    return true;
}

static bool rises_after_warm_up(const float *floors, uint32_t count)
{
    for (uint32_t i = first_judged_stretch(count) + 1; i < count; i++)
        if (floors[i] > floors[i - 1])
            return true;
    return false;
}

float survivors_sift(const struct survivors *survivors, uint32_t number, struct trend *trend)
{
    const struct process_heap *heap = survivors->heap;
    const struct origin *origin = &heap->origins[number];
    uint32_t count = survivors->count;
    uint64_t row = id_map_get(&survivors->rows, number);
    float older[MOST_STRETCHES] = {0};
    for (uint32_t i = 1; row && i < count; i++)
        older[i] = older[i - 1] + survivors->births[row - 1].bytes[i - 1];
    /* A buffer that grows is allocated anew each time, whereas garbage comes in numbers. */
    bool is_all = heap->collections.was_complete || origin->live.blocks < LEAST_STEPS * ONE_BLOCK;
    float survived = is_all             ? (float)origin->live.bytes
                     : has_births(heap) ? older[count - 1]
                                        : guess_survivors(heap, origin);
    if (are_of_all_ages(older, trend->floors, count)) {
        memcpy(trend->floors, older, sizeof older);
        trend->freed_until = 0;
    } else if (rises_after_warm_up(trend->floors, count)) {
        for (uint32_t i = 0; i < count; i++)
            trend->floors[i] = MIN(trend->floors[i], survived);
        trend->freed_until = MIN(trend->freed_until, count);
    }
    return survived;
}
