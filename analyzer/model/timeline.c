#include "analyzer/model/timeline.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { CELLS = 1024, FIRST_SHIFT = 10, RESIDENT = EXP_KIND_COUNT, TRACKS };

struct cell {
    uint64_t highest, last;
    struct amount allocated;
};

/* One quantity. After its `used` cells it stays at `level`. */
struct track {
    struct cell cells[CELLS];
    size_t used;
    uint64_t level;
};

struct timeline {
    struct model *model;
    unsigned shift; /* a cell lasts 2^shift nanoseconds */
    uint32_t experiment;
    struct track current[TRACKS], earlier[TRACKS]; /* that experiment; the sum of those before */
    struct id_map residents;                       /* process -> its latest sample */
};

static struct cell cell_at(const struct track *track, size_t index)
{
    return index < track->used ? track->cells[index]
                               : (struct cell){.highest = track->level, .last = track->level};
}

static void append_cell(struct cell *whole, struct cell next)
{
    whole->highest = MAX(whole->highest, next.highest);
    whole->last = next.last;
    amount_add(&whole->allocated, next.allocated);
}

static struct cell stacked(struct cell a, struct cell b)
{
    amount_add(&a.allocated, b.allocated);
    return (struct cell){a.highest + b.highest, a.last + b.last, a.allocated};
}

static void halve(struct track *track)
{
    size_t used = (track->used + 1) / 2;
    for (size_t i = 0; i < used; i++) {
        struct cell cell = cell_at(track, 2 * i);
        append_cell(&cell, cell_at(track, 2 * i + 1));
        track->cells[i] = cell;
    }
    track->used = used;
}

static void begin_experiment(struct timeline *timeline, uint32_t experiment)
{
    for (size_t i = 0; i < TRACKS; i++) {
        struct track *sum = &timeline->earlier[i], *track = &timeline->current[i];
        size_t used = MAX(sum->used, track->used);
        for (size_t cell = 0; cell < used; cell++)
            sum->cells[cell] = stacked(cell_at(sum, cell), cell_at(track, cell));
        sum->used = used;
        track->used = track->level = 0;
    }
    timeline->experiment = experiment;
}

static struct cell *change_level(struct timeline *timeline, size_t index, uint32_t process,
                                 uint64_t time, uint64_t change)
{
    const struct model *model = timeline->model;
    if (model->processes[process].experiment != timeline->experiment)
        begin_experiment(timeline, model->processes[process].experiment);
    time -= MIN(time, model->experiments[timeline->experiment].window.from);
    for (; time >> timeline->shift >= CELLS; timeline->shift++) {
        for (size_t i = 0; i < TRACKS; i++) {
            halve(&timeline->current[i]);
            halve(&timeline->earlier[i]);
        }
    }
    struct track *track = &timeline->current[index];
    for (; track->used <= time >> timeline->shift; track->used++)
        track->cells[track->used] = cell_at(track, track->used);
    struct cell *cell = &track->cells[track->used - 1];
    cell->last = track->level += change;
    cell->highest = MAX(cell->highest, cell->last);
    return cell;
}

static void note_change(void *context, const struct model_event *event)
{
    struct cell *cell = change_level(context, event->kind, event->process, event->time,
                                     (uint64_t)event->amount.bytes);
    if (event->change == CHANGE_ALLOCATED)
        amount_add(&cell->allocated, event->amount);
}

static void set_resident(struct timeline *timeline, uint32_t process, uint64_t time, uint64_t bytes)
{
    change_level(timeline, RESIDENT, process, time,
                 bytes - id_map_remove(&timeline->residents, process));
    if (bytes)
        id_map_put(&timeline->residents, process, bytes);
}

static void note_sample(void *context, const struct model_sample *sample)
{
    set_resident(context, sample->process, sample->time, sample->resident);
}

static void note_end(void *context, uint32_t process)
{
    struct timeline *timeline = context;
    set_resident(timeline, process, timeline->model->processes[process].end_time, 0);
}

struct timeline *timeline_create(struct model *model)
{
    struct timeline *timeline = mem_zeroed(1, sizeof *timeline);
    timeline->model = model;
    timeline->shift = FIRST_SHIFT;
    model_observe(model, (struct model_observer){.changed = note_change,
                                                 .sampled = note_sample,
                                                 .process_ended = note_end,
                                                 .context = timeline});
    return timeline;
}

void timeline_destroy(struct timeline *timeline)
{
    id_map_clear(&timeline->residents);
    free(timeline);
}

static struct cell joined(const struct timeline *timeline, size_t track, size_t first, size_t count)
{
    struct cell whole = {0};
    /* Past the last cell nothing changes. */
    for (size_t i = first; i < first + count && i <= MAX(first, CELLS); i++)
        append_cell(&whole, stacked(cell_at(&timeline->earlier[track], i),
                                    cell_at(&timeline->current[track], i)));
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
    size_t cells = (span >> timeline->shift) + 1;
    size_t width = howmany(cells, MAX(1, MIN(most, CELLS)));
    *count = howmany(cells, width);
    struct timeline_point *points = mem_zeroed(*count, sizeof *points);
    for (size_t i = 0; i < *count; i++) {
        struct cell cell = joined(timeline, kind, i * width, width);
        points[i] = (struct timeline_point){
            .start = from + (i * width << timeline->shift),
            .end = from + (i + 1 < *count ? (i + 1) * width << timeline->shift : span),
            .highest = cell.highest,
            .live = cell.last,
            .allocs = whole_blocks((uint64_t)cell.allocated.blocks),
            .bytes = (uint64_t)cell.allocated.bytes,
            .resident = joined(timeline, RESIDENT, i * width, width).highest,
        };
    }
    return points;
}
