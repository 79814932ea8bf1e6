#include "analyzer/output/resident.h"

#include "analyzer/output/frames.h"
#include "analyzer/query/outside_heap.h"
#include "experiments/base/number_text.h"

/* The one that is furthest above its live blocks, if it is twice their size; else NULL. */
static const struct model_process *widest_process(const struct findings *found)
{
    const struct model *model = found->model;
    const struct model_process *widest = NULL;
    for (size_t i = 0; i < model->process_count; i++)
        if (!widest || footprint_tells_more(model->processes[i].widest_gap, widest->widest_gap))
            widest = &model->processes[i];
    if (!widest || !footprint_is_notable(widest->widest_gap) || model->from_statistics ||
        found->kind != EXP_KIND_MALLOC || selection_hides_blocks(model->selection))
        return NULL;
    return widest;
}

static void print_line(FILE *file, uint64_t resident, uint64_t time, uint64_t live,
                       const char *source)
{
    fprintf(file, "  %-12s %9s  at %s, with only %s in live blocks: %s says why\n", "Resident",
            text_bytes(resident).text, text_duration(time).text, text_bytes(live).text, source);
}

void resident_print(const struct findings *found, FILE *file)
{
    const struct model_process *widest = widest_process(found);
    const struct model_process *warned =
        found->kind == EXP_KIND_MALLOC ? outside_heap_process(found->model) : NULL;
    /* The warning explains little of a process that is mostly its allocator's free space. */
    if (warned && (!widest || (double)outside_bytes(&warned->outside) >=
                                  footprint_gap(widest->widest_gap) / 2))
        print_line(file, warned->outside.resident, warned->outside.time, warned->outside.live,
                   "the warning below");
    else if (widest)
        print_line(file, widest->widest_gap.resident, widest->widest_gap.time,
                   widest->widest_gap.live, "the view memory");
}

static void json_reading(struct json *json, uint32_t pid, uint64_t resident, uint64_t time,
                         uint64_t live)
{
    json_unsigned(json, "pid", pid);
    json_real(json, "time", (double)time / 1e9);
    json_unsigned(json, "resident_bytes", resident);
    json_unsigned(json, "live_bytes", live);
}

void bigger_than_heap_json(const struct findings *found, struct json *json)
{
    const struct model_process *widest = widest_process(found);
    if (!widest)
        return;
    const struct footprint *footprint = &widest->widest_gap;
    json_begin_object(json, "bigger_than_heap");
    json_reading(json, widest->pid, footprint->resident, footprint->time, footprint->live);
    json_end_object(json);
}

void outside_heap_json(const struct findings *found, struct json *json)
{
    static const char *const part_keys[OUTSIDE_PART_COUNT] = {
        [OUTSIDE_MAPPED] = "mapped_bytes",
        [OUTSIDE_STATIC_DATA] = "static_data_bytes",
        [OUTSIDE_SEGMENT] = "segment_bytes",
        [OUTSIDE_UNRECORDED] = "unrecorded_bytes",
    };
    const struct model_process *process = outside_heap_process(found->model);
    if (!process)
        return;
    const struct outside_heap *outside = &process->outside;
    json_begin_object(json, "outside_heap");
    json_reading(json, process->pid, outside->resident, outside->time, outside->live);
    json_unsigned(json, "bytes", outside_bytes(outside));
    for (enum outside_part part = 0; part < OUTSIDE_PART_COUNT; part++)
        json_unsigned(json, part_keys[part], outside->parts[part]);
    struct source_frame mapper;
    if (outside_heap_mapper(found->model, outside, &mapper)) {
        json_begin_object(json, "mapper");
        json_frame(json, &mapper);
        json_unsigned(json, "bytes", outside->mapper_bytes);
        json_end_object(json);
    }
    json_end_object(json);
}
