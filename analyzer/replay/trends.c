#include "analyzer/replay/trends.h"

#include "analyzer/replay/survivors.h"

#include <stdlib.h>

/* What has gained this much of its level in the last quarter has not levelled off. */
#define LATE_SHARE 0.12F
/* With fewer stretches before the last collection, nothing can be said. */
enum { LEAST_COLLECTED_STRETCHES = 8 };

/* For the verdict on a site that is not growing. A few samples may stand for many steps. */
static void describe_rise(struct site *site, const float *stayed, const struct work_axis *axis)
{
    uint32_t last = axis->count - 1, steps = 0;
    for (uint32_t i = 1; i <= last; i++)
        steps += work_axis_step(axis, stayed, i) > stayed[last] / 100;
    site->rose_gradually |= steps >= LEAST_STEPS;
    site->rose_late |= (steps >= LEAST_STEPS || axis->sample_bytes) &&
                       stayed[last - last / 4] < stayed[last] * (1 - LATE_SHARE);
}

static bool is_steady(const float *floors, const struct work_axis *axis)
{
    for (uint32_t i = first_judged_stretch(axis->count) + 1; i < axis->count; i++)
        if (work_axis_step(axis, floors, i) != 0)
            return false;
    return true;
}

/* False if too little of it has been collected to judge it. */
static bool leave_out_garbage(const struct survivors *survivors, uint32_t number,
                              struct trend *trend)
{
    const struct process_heap *heap = survivors->heap;
    const struct origin *origin = &heap->origins[number];
    bool is_judged =
        survivors->count >= LEAST_COLLECTED_STRETCHES || heap->collections.was_complete;
    float survived = is_judged ? survivors_sift(survivors, number, trend) : 0;
    if (origin->live.bytes) {
        struct site *site = &heap->model->sites[origin->site];
        site->is_uncollected = survived < (float)origin->live.bytes / 2;
        site->lacks_collections |=
            site->is_uncollected && (!is_judged || survivors_miss_most_work(survivors));
    }
    return is_judged;
}

/* Gives by how much they have risen together. */
static double add_trends(const struct survivors *survivors, const struct work_axis *axes)
{
    const struct process_heap *heap = survivors->heap;
    struct model *model = heap->model;
    size_t next[MOST_STRETCHES] = {0};
    double rise = 0;
    for (uint32_t i = 0; i < heap->origin_count; i++) {
        const struct origin *origin = &heap->origins[i];
        struct trend trend = stretches_trend(&heap->stretches, i, origin, next);
        trend.process = heap->process;
        trend.axis = (origin->is_overhead ? AXIS_OVERHEAD : 0) |
                     (origin_is_collected(heap, origin) ? AXIS_COLLECTED : 0);
        if ((origin->live.bytes && model_suppressing_rule(model, trend.site)) ||
            ((trend.axis & AXIS_COLLECTED) && !leave_out_garbage(survivors, i, &trend)))
            continue;
        const struct work_axis *axis = &axes[trend.axis];
        float stayed[MOST_STRETCHES] = {0};
        trend_stayed(trend.floors, axis->count, stayed);
        if (origin->live.bytes)
            describe_rise(&model->sites[trend.site], stayed, axis);
        if (is_steady(trend.floors, axis))
            continue;
        rise += trend.rise = stayed[axis->count - 1] - stayed[first_judged_stretch(axis->count)];
        model_add_trend(model, &trend);
    }
    return rise;
}

void heap_publish_trends(const struct process_heap *heap, uint64_t time)
{
    if (!stretches_have_begun(&heap->stretches))
        return;
    struct model *model = heap->model;
    struct survivors survivors = survivors_find(heap, time);
    struct work_axis axes[AXIS_VARIANTS];
    size_t variants = heap->runs_script ? AXIS_VARIANTS : 1;
    for (size_t i = 0; i < variants; i++) {
        axes[i] = stretches_axis(&heap->stretches, i & AXIS_OVERHEAD);
        axes[i].count = i & AXIS_COLLECTED ? survivors.count : axes[i].count;
    }
    size_t earlier_trends = model->trends.count;
    if (add_trends(&survivors, axes) < LEAST_RISE) {
        model_take_back_trends(model, earlier_trends);
    } else {
        struct model_process *process = &model->processes[heap->process];
        process->axes = mem_resize(process->axes, variants, sizeof *axes);
        memcpy(process->axes, axes, variants * sizeof *axes);
    }
    survivors_deinit(&survivors);
}

void trend_checkpoint_set(struct trend_checkpoint *checkpoint, const struct model *model)
{
    struct site_marks *marks = mem_zeroed(model->site_count, sizeof *marks);
    for (size_t i = 0; i < model->site_count; i++) {
        const struct site *site = &model->sites[i];
        marks[i] = (struct site_marks){site->rose_gradually, site->rose_late, site->lacks_history,
                                       site->is_uncollected, site->lacks_collections};
    }
    *checkpoint = (struct trend_checkpoint){true, model->trends.count, model->site_count, marks};
}

void trend_checkpoint_restore(struct trend_checkpoint *checkpoint, struct model *model)
{
    if (!checkpoint->is_set)
        return;
    model_take_back_trends(model, checkpoint->trend_count);
    for (size_t i = 0; i < checkpoint->site_count; i++) {
        struct site *site = &model->sites[i];
        site->rose_gradually = checkpoint->marks[i].rose_gradually;
        site->rose_late = checkpoint->marks[i].rose_late;
        site->lacks_history = checkpoint->marks[i].lacks_history;
        site->is_uncollected = checkpoint->marks[i].is_uncollected;
        site->lacks_collections = checkpoint->marks[i].lacks_collections;
    }
    free(checkpoint->marks);
    *checkpoint = (struct trend_checkpoint){0};
}
