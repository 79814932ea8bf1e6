#include "analyzer/replay/replay.h"

#include "analyzer/output/progress.h"
#include "analyzer/replay/live_statistics.h"
#include "analyzer/replay/moments.h"
#include "analyzer/replay/process_heap.h"
#include "analyzer/replay/warnings.h"
#include "experiments/read/cursor.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { EVENTS_BETWEEN_PROGRESS = 1 << 18 };

struct replayed_process {
    struct process_heap *heap; /* NULL before its beginning and after its end */
    uint32_t index;            /* in the model */
};

struct replay {
    struct model *model;
    uint32_t index; /* in model->experiments */
    struct experiment *experiment;
    struct exp_cursor *cursor;
    struct exp_memory_readings *samples;
    const struct exp_memory_reading *next_sample; /* read, but not yet due */
    struct replayed_process *processes;           /* numbered like the experiment's */
    size_t process_count;
    struct id_map last_samples; /* under --at: process -> the time of its last one before that */
    size_t first_thread;
    uint64_t start_time, latest_time;
};

/* Ranges that overlap or are out of order mean that the sample is torn or damaged. */
static bool counts_twice(const struct exp_memory_reading *reading)
{
    const struct exp_memory_range *ranges = reading->ranges;
    for (size_t i = 1; i < reading->header.range_count; i++)
        if (ranges[i].address < ranges[i - 1].address + ranges[i - 1].size)
            return true;
    return false;
}

static void find_last_samples(struct replay *replay)
{
    uint64_t moment = replay->model->experiments[replay->index].window.to;
    struct exp_memory_readings *samples = exp_memory_readings_open(replay->experiment);
    for (const struct exp_memory_reading *reading;
         (reading = exp_memory_readings_next(samples)) &&
         reading->header.time - MIN(reading->header.time, replay->start_time) <= moment;)
        if (reading->header.time && !counts_twice(reading))
            id_map_put(&replay->last_samples, reading->process->index, reading->header.time);
    exp_memory_readings_close(samples);
}

struct replay *replay_open(struct model *model, const char *path, struct exp_error *error)
{
    struct experiment *experiment = exp_open(path, error);
    if (!experiment)
        return NULL;
    struct replay *replay = mem_zeroed(1, sizeof *replay);
    replay->model = model;
    replay->index = (uint32_t)model->experiment_count;
    replay->experiment = experiment;
    replay->first_thread = model->thread_count;
    replay->start_time =
        experiment->tree ? experiment->tree->start_time : experiment->processes[0]->run_time;
    *MEM_APPEND(model->experiments, model->experiment_count) =
        (struct model_experiment){.path = mem_string(experiment->path), .rank = experiment->rank};
    size_t position = 0;
    const struct exp_element *run = exp_log_next_event(experiment->processes[0], "run", &position);
    model->experiments[replay->index].unix_time = run ? exp_attribute_number(run, "time", 0) : 0;
    replay->samples = exp_memory_readings_open(experiment);
    moments_read_markers(model, experiment, replay->start_time);
    if (!moments_find_window(model, error)) {
        replay_close(replay);
        return NULL;
    }
    if (model->selection->at)
        find_last_samples(replay);
    return replay;
}

static struct model_experiment *own_experiment(const struct replay *replay)
{
    return &replay->model->experiments[replay->index];
}

static uint64_t since_start(const struct replay *replay, uint64_t time)
{
    return time - MIN(time, replay->start_time);
}

static void begin_process(struct replay *replay, struct exp_process *source, uint64_t time)
{
    struct model *model = replay->model;
    uint32_t index = (uint32_t)model->process_count;
    *MEM_APPEND(model->processes, model->process_count) = (struct model_process){
        .experiment = replay->index,
        .pid = source->pid,
        .parent_pid = source->parent_pid,
        .lineage = mem_string(source->lineage),
        .command = mem_string(source->command),
        .start_time = since_start(replay, time),
        .running = true,
        .hidden = !selection_has_process(model->selection, source),
    };
    model->sample_bytes = MAX(model->sample_bytes, source->sample_bytes);
    while (replay->process_count <= source->index)
        (void)MEM_APPEND(replay->processes, replay->process_count);
    replay->processes[source->index] = (struct replayed_process){
        process_heap_create(model, index, source, replay->start_time), index};
    MODEL_NOTIFY(model, process_began, index, source);
}

static void end_process(struct replay *replay, const struct exp_process *source, uint64_t time,
                        enum model_change change)
{
    struct replayed_process *replayed = &replay->processes[source->index];
    live_statistics_add(replay->model, replayed->index,
                        replay->experiment->processes[source->index]);
    process_heap_end(replayed->heap, time, change);
    replayed->heap = NULL;
    struct model_process *process = &replay->model->processes[replayed->index];
    process->end_time = since_start(replay, time);
    process->running = source->running;
    process->end = source->control.end <= EXP_END_SIGNAL ? source->control.end : EXP_END_UNKNOWN;
    process->end_status = source->has_control ? (int)source->control.end_status : -1;
    MODEL_NOTIFY(replay->model, process_ended, replayed->index);
}

static struct footprint footprint_of(const struct model_process *process,
                                     const struct model_sample *sample)
{
    return (struct footprint){sample->time, sample->resident, process->levels[EXP_KIND_MALLOC].live,
                              process->levels[EXP_KIND_MMAP].live};
}

static bool is_telling(const struct replay *replay, const struct model_sample *sample)
{
    const struct exp_memory_reading *reading = sample->reading;
    uint64_t end = since_start(replay, reading->process->control.end_time); /* 0 if unknown */
    if (replay->model->selection->at)
        return reading->header.time >= id_map_get(&replay->last_samples, reading->process->index) &&
               (!end || end >= own_experiment(replay)->window.to);
    const struct model_process *process = &replay->model->processes[sample->process];
    const struct level *level = &process->levels[EXP_KIND_MALLOC];
    if (!process->widest_gap.resident)
        return true;
    bool is_emptied_for_exit =
        end && sample->time >= end - (end - MIN(end, process->start_time)) / 8 &&
        level->live < level->peak / 128 && sample->resident / 2 < level->peak;
    struct footprint now = footprint_of(process, sample);
    double gap = footprint_gap(now), widest = footprint_gap(process->widest_gap);
    /* Each costs the view `memory` a look at all live blocks, so small steps are passed over. */
    double step = reading->header.flags & EXP_READING_REQUESTED ? 0 : fabs(widest) / 32;
    /* A mapping is recorded when its call returns, so the earlier sample may have caught it while
     * it was being populated, and then cannot explain it. */
    bool explains_more =
        gap >= widest && (double)now.mapped > (double)process->widest_gap.mapped + step;
    return (gap > widest + step || explains_more) && !is_emptied_for_exit;
}

static void deliver_sample(struct replay *replay, const struct exp_memory_reading *reading)
{
    size_t index = reading->process->index;
    if (index >= replay->process_count || !replay->processes[index].heap || counts_twice(reading))
        return;
    struct model_sample sample = {
        .process = replay->processes[index].index,
        .time = MIN(since_start(replay, reading->header.time), own_experiment(replay)->window.to),
        .resident =
            exp_memory_resident(&reading->header) - reading->header.resident[EXP_MEMORY_PROFILER],
        .reading = reading,
        .heap = replay->processes[index].heap,
    };
    struct model_process *process = &replay->model->processes[sample.process];
    if (process->hidden || sample.time < own_experiment(replay)->window.from)
        return;
    sample.is_telling = is_telling(replay, &sample);
    if (sample.is_telling)
        process->widest_gap = footprint_of(process, &sample);
    MODEL_NOTIFY(replay->model, sampled, &sample);
}

/* Those before `time`. A marker's sample is taken just after it,
 * so one that was asked for still belongs to a window that has ended. */
static void deliver_samples(struct replay *replay, uint64_t time)
{
    const struct exp_memory_reading *reading;
    while ((reading = replay->next_sample) && reading->header.time < time) {
        bool late = since_start(replay, reading->header.time) > own_experiment(replay)->window.to;
        if (!late || (reading->header.flags & EXP_READING_REQUESTED))
            deliver_sample(replay, reading);
        replay->next_sample = late ? NULL : exp_memory_readings_next(replay->samples);
    }
}

static bool is_past_window(const struct replay *replay, uint64_t time)
{
    const struct model_experiment *experiment = own_experiment(replay);
    const struct window *window = &experiment->window;
    return since_start(replay, time) > window->to ||
           (window->peak_bytes && experiment->levels[window->peak_kind].peak >= window->peak_bytes);
}

/* Brings the replay to `time`; false if the window ends first. */
static bool reach(struct replay *replay, uint64_t time)
{
    deliver_samples(replay, time);
    struct model_experiment *experiment = own_experiment(replay);
    experiment->cut = is_past_window(replay, time);
    replay->latest_time = experiment->cut ? replay->start_time + experiment->window.to
                                          : MAX(replay->latest_time, time);
    return !experiment->cut;
}

/* In runs that end at each sample, and one by one at the window's end. */
static void apply_packets(struct replay *replay, const struct exp_batch *batch)
{
    const struct replayed_process *replayed = &replay->processes[batch->process->index];
    const Heap_packet *next = batch->packets, *end = next + batch->count;
    uint64_t window_end = own_experiment(replay)->window.to;
    while (next < end && reach(replay, next->time)) {
        uint64_t limit = replay->next_sample ? replay->next_sample->header.time : EXP_TIME_NEVER;
        if (window_end < since_start(replay, limit))
            limit = replay->start_time + window_end;
        const Heap_packet *stop = end[-1].time < limit ? end : next + 1;
        while (stop < end && stop->time < limit)
            stop++;
        if (!replay->model->processes[replayed->index].hidden)
            process_heap_apply(replayed->heap, next, (size_t)(stop - next));
        replay->model->event_count += (size_t)(stop - next);
        replay->latest_time = MAX(replay->latest_time, stop[-1].time);
        next = stop;
    }
}

static void take_step(struct replay *replay, enum exp_step step, const struct exp_batch *batch)
{
    if (step == EXP_STEP_PACKETS)
        apply_packets(replay, batch);
    else if (!reach(replay, batch->time))
        return;
    else if (step == EXP_STEP_PROCESS_BEGIN)
        begin_process(replay, batch->process, batch->time);
    else
        end_process(replay, batch->process, batch->time,
                    replay->model->selection->at ? CHANGE_DROPPED : CHANGE_LEAKED);
}

bool replay_advance(struct replay *replay, struct exp_error *error)
{
    return replay_advance_by(replay, UINT64_MAX, error);
}

bool replay_advance_by(struct replay *replay, uint64_t events, struct exp_error *error)
{
    struct model *model = replay->model;
    if (!replay->cursor)
        replay->cursor = exp_cursor_create(replay->experiment, NULL);
    if (!replay->next_sample)
        replay->next_sample = exp_memory_readings_next(replay->samples);
    uint64_t next_progress = model->event_count + EVENTS_BETWEEN_PROGRESS;
    struct exp_batch batch;
    enum exp_step step = EXP_STEP_DONE;
    uint64_t first_event = model->event_count;
    model->behind = false;
    while (!own_experiment(replay)->cut && !model->behind &&
           (step = exp_cursor_next(replay->cursor, &batch, error)) < EXP_STEP_CAUGHT_UP) {
        take_step(replay, step, &batch);
        model->behind = !own_experiment(replay)->cut && model->event_count - first_event >= events;
        if (model->event_count >= next_progress) {
            next_progress = model->event_count + EVENTS_BETWEEN_PROGRESS;
            progress_show(replay->experiment->path, exp_cursor_progress(replay->cursor),
                          model->event_count);
        }
    }
    progress_hide();
    model->live = step == EXP_STEP_CAUGHT_UP || model->behind;
    if (step == EXP_STEP_CAUGHT_UP && batch.time != EXP_TIME_NEVER)
        reach(replay, batch.time);
    moments_read_markers(model, replay->experiment, replay->start_time);
    own_experiment(replay)->duration = since_start(replay, replay->latest_time);
    return step != EXP_STEP_ERROR;
}

static void close_accounts(struct model *model, size_t first_thread)
{
    for (size_t i = 0; i < model->site_count; i++)
        account_close(&model->sites[i].account, model->ledgers[model->sites[i].kind].epoch);
    for (size_t i = first_thread; i < model->thread_count; i++)
        account_close(&model->threads[i].account, model->ledgers[model->threads[i].kind].epoch);
    for (size_t kind = 0; kind < EXP_KIND_COUNT; kind++) {
        struct variances *variances = &model->ledgers[kind].variances;
        variances->earlier_peaks += variances->at_peak;
        variances->at_peak = variances->live = 0;
    }
}

void replay_close(struct replay *replay)
{
    for (size_t i = 0; i < replay->process_count; i++)
        if (replay->processes[i].heap)
            end_process(replay, replay->experiment->processes[i], replay->latest_time,
                        CHANGE_LEAKED);
    close_accounts(replay->model, replay->first_thread);
    warn_of_experiment(replay->model, replay->experiment, replay->start_time);
    exp_memory_readings_close(replay->samples);
    exp_cursor_destroy(replay->cursor);
    exp_close(replay->experiment);
    id_map_clear(&replay->last_samples);
    free(replay->processes);
    free(replay);
}

bool replay_selects_rank(const struct selection *selection, const char *path)
{
    struct exp_error ignored;
    struct experiment *experiment = selection->ranks.count ? exp_open(path, &ignored) : NULL;
    if (!experiment)
        return true;
    bool selected = selection_has_rank(selection, experiment->rank);
    exp_close(experiment);
    return selected;
}

bool replay_paths(struct model *model, const struct string_list *paths, bool packets,
                  struct exp_error *error)
{
    struct string_list expanded = {0};
    for (size_t i = 0; i < paths->count; i++)
        exp_expand_path(paths->items[i], &expanded);
    bool done = true, any_live = false;
    for (size_t i = 0; done && i < expanded.count; i++) {
        if (!replay_selects_rank(model->selection, expanded.items[i]))
            continue;
        struct replay *replay = replay_open(model, expanded.items[i], error);
        done = replay && (!packets || replay_advance(replay, error));
        any_live |= model->live;
        if (replay)
            replay_close(replay);
    }
    model->live = any_live;
    string_list_clear(&expanded);
    return done && (model->experiment_count ||
                    exp_fail(error, "%s has no such rank as --rank asks for", paths->items[0]));
}
