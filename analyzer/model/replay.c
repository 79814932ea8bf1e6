#include "analyzer/model/replay.h"

#include "analyzer/model/process_heap.h"
#include "analyzer/model/warnings.h"
#include "analyzer/support/progress.h"
#include "experiments/read/cursor.h"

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
    struct replayed_process *processes; /* numbered like the experiment's */
    size_t process_count;
    size_t first_thread;
    uint64_t start_time, latest_time;
};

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
    return replay;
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
    };
    model->sample_bytes = MAX(model->sample_bytes, source->sample_bytes);
    while (replay->process_count <= source->index)
        (void)MEM_APPEND(replay->processes, replay->process_count);
    replay->processes[source->index] = (struct replayed_process){
        process_heap_create(model, index, source, replay->start_time), index};
    for (size_t i = 0; i < model->observer_count; i++)
        if (model->observers[i].process_began)
            model->observers[i].process_began(model->observers[i].context, index, source);
}

static void end_process(struct replay *replay, const struct exp_process *source, uint64_t time)
{
    struct replayed_process *replayed = &replay->processes[source->index];
    process_heap_end(replayed->heap, time);
    replayed->heap = NULL;
    struct model_process *process = &replay->model->processes[replayed->index];
    process->end_time = since_start(replay, time);
    process->running = source->running;
    process->end = source->control.end <= EXP_END_SIGNAL ? source->control.end : EXP_END_UNKNOWN;
    process->end_status = source->has_control ? (int)source->control.end_status : -1;
}

static void take_step(struct replay *replay, enum exp_step step, const struct exp_batch *batch)
{
    uint64_t time = batch->time;
    if (step == EXP_STEP_PROCESS_BEGIN) {
        begin_process(replay, batch->process, time);
    } else if (step == EXP_STEP_PROCESS_END) {
        end_process(replay, batch->process, time);
    } else {
        process_heap_apply(replay->processes[batch->process->index].heap, batch->packets,
                           batch->count);
        replay->model->event_count += batch->count;
        time = batch->packets[batch->count - 1].time;
    }
    replay->latest_time = MAX(replay->latest_time, time);
}

bool replay_advance(struct replay *replay, struct exp_error *error)
{
    struct model *model = replay->model;
    if (!replay->cursor)
        replay->cursor = exp_cursor_create(replay->experiment, NULL);
    uint64_t next_progress = model->event_count + EVENTS_BETWEEN_PROGRESS;
    struct exp_batch batch;
    enum exp_step step;
    while ((step = exp_cursor_next(replay->cursor, &batch, error)) < EXP_STEP_CAUGHT_UP) {
        take_step(replay, step, &batch);
        if (model->event_count >= next_progress) {
            next_progress = model->event_count + EVENTS_BETWEEN_PROGRESS;
            progress_show(replay->experiment->path, exp_cursor_progress(replay->cursor),
                          model->event_count);
        }
    }
    progress_hide();
    model->live = step == EXP_STEP_CAUGHT_UP;
    if (model->live && batch.time != EXP_TIME_NEVER)
        replay->latest_time = MAX(replay->latest_time, batch.time);
    model->experiments[replay->index].duration = since_start(replay, replay->latest_time);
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
            end_process(replay, replay->experiment->processes[i], replay->latest_time);
    close_accounts(replay->model, replay->first_thread);
    warn_of_experiment(replay->model, replay->experiment, replay->start_time);
    exp_cursor_destroy(replay->cursor);
    exp_close(replay->experiment);
    free(replay->processes);
    free(replay);
}

bool replay_paths(struct model *model, const struct string_list *paths, bool packets,
                  struct exp_error *error)
{
    struct string_list expanded = {0};
    for (size_t i = 0; i < paths->count; i++)
        exp_expand_path(paths->items[i], &expanded);
    bool done = true, any_live = false;
    for (size_t i = 0; done && i < expanded.count; i++) {
        struct replay *replay = replay_open(model, expanded.items[i], error);
        done = replay && (!packets || replay_advance(replay, error));
        any_live |= model->live;
        if (replay)
            replay_close(replay);
    }
    model->live = any_live;
    string_list_clear(&expanded);
    return done;
}
