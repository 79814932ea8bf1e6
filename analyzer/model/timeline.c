#include "analyzer/model/timeline.h"

#include "analyzer/model/history.h"

#include <stdlib.h>

/* A series for each kind and for resident memory; then as many for earlier experiments' sums. */
enum { CELLS = 1024, FIRST_INTERVAL = 1024, RESIDENT = EXP_KIND_COUNT, TRACKS };

struct timeline {
    struct model *model;
    uint32_t experiment;
    struct history history;
    struct id_map residents; /* process -> its latest reading */
};

static uint64_t time_in_window(const struct timeline *timeline, uint64_t time)
{
    return time - MIN(time, timeline->model->experiments[timeline->experiment].window.from);
}

static void note_beginning(void *context, uint32_t process, struct exp_process *source)
{
    (void)source;
    struct timeline *timeline = context;
    uint32_t experiment = timeline->model->processes[process].experiment;
    for (size_t i = 0; experiment != timeline->experiment && i < TRACKS; i++)
        history_move(&timeline->history, i, TRACKS + i);
    timeline->experiment = experiment;
}

static void add_change(struct timeline *timeline, enum exp_kind kind, uint64_t time, int64_t bytes,
                       struct amount allocated, bool is_leaving)
{
    time = time_in_window(timeline, time);
    if (is_leaving)
        history_leave(&timeline->history, kind, time, (uint64_t)bytes);
    else
        amount_add(&history_change(&timeline->history, kind, time, (uint64_t)bytes)->allocated,
                   allocated);
}

static void note_change(void *timeline, const struct model_event *event)
{
    add_change(timeline, event->kind, event->time, event->amount.bytes,
               event->change == CHANGE_ALLOCATED ? event->amount : (struct amount){0},
               event->change >= CHANGE_LEAKED);
}

static void note_restatement(void *timeline, const struct model_restatement *restatement)
{
    add_change(timeline, EXP_KIND_MALLOC, restatement->time, restatement->live_bytes,
               restatement->allocated, restatement->is_leaving);
}

static void note_reading(void *context, const struct model_reading *reading)
{
    struct timeline *timeline = context;
    history_change(&timeline->history, RESIDENT, time_in_window(timeline, reading->time),
                   reading->resident - id_map_remove(&timeline->residents, reading->process));
    if (reading->resident)
        id_map_put(&timeline->residents, reading->process, reading->resident);
}

static void note_end(void *context, uint32_t process)
{
    struct timeline *timeline = context;
    history_leave(&timeline->history, RESIDENT,
                  time_in_window(timeline, timeline->model->processes[process].end_time),
                  0 - id_map_remove(&timeline->residents, process));
}

struct timeline *timeline_create(struct model *model)
{
    struct timeline *timeline = mem_zeroed(1, sizeof *timeline);
    timeline->model = model;
    timeline->history =
        (struct history){.interval = FIRST_INTERVAL, .most_cells = CELLS, .factor = 2};
    history_reserve(&timeline->history, 2 * (size_t)TRACKS);
    model_listen(model, (struct model_listener){.changed = note_change,
                                                .restated = note_restatement,
                                                .measured = note_reading,
                                                .process_began = note_beginning,
                                                .process_ended = note_end,
                                                .context = timeline});
    return timeline;
}

void timeline_destroy(struct timeline *timeline)
{
    if (!timeline)
        return;
    history_deinit(&timeline->history);
    id_map_clear(&timeline->residents);
    free(timeline);
}

static struct history_cell joined(const struct timeline *timeline, size_t track, size_t first,
                                  size_t count)
{
    const struct history_series *series = timeline->history.series;
    struct history_cell whole = {.lowest = UINT64_MAX};
    /* Past the last cell nothing changes. */
    for (size_t i = first; i < first + count && i <= MAX(first, CELLS); i++)
        whole = history_cell_joined(whole,
                                    history_cell_sum(history_cell_at(&series[track], i),
                                                     history_cell_at(&series[TRACKS + track], i)));
    return whole;
}

struct timeline_point *timeline_points(const struct timeline *timeline, enum exp_kind kind,
                                       size_t most, size_t *count)
{
    const struct model *model = timeline->model;
    uint64_t span = 0, from = model->experiment_count ? model->experiments[0].window.from : 0;
    for (size_t i = 0; i < model->experiment_count; i++) {
        const struct model_experiment *experiment = &model->experiments[i];
        span = MAX(span, experiment->duration - MIN(experiment->duration, experiment->window.from));
    }
    uint64_t interval = timeline->history.interval;
    size_t cells = span / interval + 1;
    size_t width = howmany(cells, MAX(1, MIN(most, CELLS)));
    *count = howmany(cells, width);
    struct timeline_point *points = mem_zeroed(*count, sizeof *points);
    for (size_t i = 0; i < *count; i++) {
        struct history_cell cell = joined(timeline, kind, i * width, width);
        points[i] = (struct timeline_point){
            .start = from + i * width * interval,
            .end = from + (i + 1 < *count ? (i + 1) * width * interval : span),
            .highest = cell.highest,
            .live = cell.last,
            .allocs = whole_blocks((uint64_t)cell.allocated.blocks),
            .bytes = (uint64_t)cell.allocated.bytes,
            .resident = joined(timeline, RESIDENT, i * width, width).highest,
        };
    }
    return points;
}
