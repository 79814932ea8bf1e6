#include "analyzer/replay/replay.h"

#include "analyzer/replay/attached.h"
#include "analyzer/replay/family.h"
#include "analyzer/replay/footprints.h"
#include "analyzer/replay/gaps.h"
#include "analyzer/replay/launchers.h"
#include "analyzer/replay/listed_blocks.h"
#include "analyzer/replay/moments.h"
#include "analyzer/replay/observations.h"
#include "analyzer/replay/process_heap.h"
#include "analyzer/replay/progress.h"
#include "analyzer/replay/scan_plan.h"
#include "analyzer/replay/shutdown.h"
#include "analyzer/replay/statistics.h"
#include "analyzer/replay/trends.h"
#include "analyzer/replay/warnings.h"
#include "experiments/base/number_text.h"
#include "experiments/read/cursor.h"

#include <stdlib.h>
#include <sys/param.h>

enum { EVENTS_BETWEEN_PROGRESS = 1 << 18 };

struct replay {
    struct model *model;
    uint32_t index; /* in model->experiments */
    struct experiment *experiment;
    struct exp_cursor *cursor;
    struct observations *observations;
    struct family *family;
    struct scan_plan *plan;
    const struct exp_process *program; /* see launchers.h */
    size_t first_thread;
    struct trend_checkpoint lasting_trends; /* while the model has those of running processes */
    uint64_t start_time, latest_time;
};

static struct model_experiment *own_experiment(const struct replay *replay)
{
    return &replay->model->experiments[replay->index];
}

static uint64_t since_start(const struct replay *replay, uint64_t time)
{
    return time - MIN(time, replay->start_time);
}

/* NULL unless it runs at this point of the replay. */
static struct member *running_member(const struct replay *replay, size_t index)
{
    struct member *member = family_member(replay->family, replay->experiment->processes[index]);
    return member->state == MEMBER_RUNNING ? member : NULL;
}

#define FOR_RUNNING(replay, name)                                                \
    for (size_t index = 0; index < (replay)->experiment->process_count; index++) \
        for (struct member * (name) = running_member(replay, index); (name); (name) = NULL)

static uint64_t last_seen(void *replay, const struct exp_process *source)
{
    return family_member(((struct replay *)replay)->family, source)->last_seen;
}

/* By a replay of its own, under the same filters. A window's end is the peak of what was allocated
 * since its start. */
static bool find_peak(struct replay *replay, bool is_end, uint64_t *time, struct exp_error *error)
{
    struct model_experiment *experiment = own_experiment(replay);
    struct selection selection = *replay->model->selection;
    selection.at = selection.to = NULL;
    selection.from = is_end ? selection.from : NULL;
    selection.suppressions = (struct suppressions){0};
    struct model *trial = model_create();
    model_select(trial, &selection);
    trial->ignores_snapshots = true;
    bool done = replay_paths(trial, &(struct string_list){&experiment->path, 1}, true, error);
    if (done) {
        enum exp_kind kind = selection.takes_usual_kind ? model_usual_kind(trial) : selection.kind;
        const struct level *level = &trial->experiments[0].levels[kind];
        *time = level->peak_time;
        if (is_end) {
            experiment->window.peak_kind = kind;
            experiment->window.peak_bytes = level->peak;
        }
    }
    model_destroy(trial);
    return done;
}

static bool find_moment(struct replay *replay, const char *name, bool is_end, uint64_t *time,
                        struct exp_error *error)
{
    return !name ||
           (strcmp(name, "peak") == 0 ? find_peak(replay, is_end, time, error)
                                      : moment_find(own_experiment(replay), name, time, error));
}

/* Under `--at shutdown`, each script counts as of its own. */
static bool end_at_shutdowns(struct replay *replay)
{
    const struct experiment *experiment = replay->experiment;
    uint64_t last = shutdowns_asked_for(replay->model->selection, replay->family, experiment);
    for (size_t i = 0; last && i < experiment->process_count; i++) {
        struct member *member = family_member(replay->family, experiment->processes[i]);
        member->ends_at_shutdown = member->shutdown_time && member->shutdown_time <= last;
    }
    if (last)
        own_experiment(replay)->window.to = since_start(replay, last);
    return last;
}

static bool find_window(struct replay *replay, struct exp_error *error)
{
    const struct selection *selection = replay->model->selection;
    struct window *window = &own_experiment(replay)->window;
    *window = (struct window){.to = EXP_TIME_NEVER};
    return find_moment(replay, selection->from, false, &window->from, error) &&
           (end_at_shutdowns(replay) ||
            find_moment(replay, selection->at ? selection->at : selection->to, true, &window->to,
                        error)) &&
           (window->from <= window->to ||
            exp_fail(error, "the window starts at %s, after its end at %s",
                     text_duration(window->from).text, text_duration(window->to).text));
}

/* One that runs may yet start its JVM. */
static bool records_java(const struct exp_process *process)
{
    return exp_has_parameter(process, "j", NULL) &&
           (process->running || process_has_event(process, "jvm_start"));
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
        (struct model_experiment){.path = mem_string(experiment->path),
                                  .rank = experiment->rank,
                                  .attachment = attachment_of(experiment)};
    size_t position = 0;
    const struct exp_element *run = exp_log_next_event(experiment->processes[0], "run", &position);
    model->experiments[replay->index].unix_time = run ? exp_attribute_number(run, "time", 0) : 0;
    replay->family = family_create(model, experiment, replay->start_time);
    moments_read_markers(model, experiment, replay->start_time);
    shutdowns_find(replay->family, experiment);
    if (!find_window(replay, error)) {
        replay_close(replay);
        return NULL;
    }
    replay->plan = scan_plan_create(model, experiment, replay->start_time);
    replay->observations = observations_open(model, experiment, replay->family, replay->start_time);
    for (size_t i = 0; !model->has_jvm && i < experiment->process_count; i++)
        model->has_jvm = records_java(experiment->processes[i]);
    return replay;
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
        .began_in_mid_life = process_began_in_mid_life(source),
        .hidden = !selection_has_process(model->selection, source),
    };
    model->sample_bytes = MAX(model->sample_bytes, source->sample_bytes);
    struct member *member = family_member(replay->family, source);
    family_begin(replay->family, member, index, time);
    member->statistics = statistics_create(member);
    scan_plan_begin_process(replay->plan, member);
    MODEL_NOTIFY(model, process_began, index, source);
}

static bool outlives_recording(const struct replay *replay, const struct exp_process *source,
                               uint64_t time)
{
    const struct exp_tree *tree = replay->experiment->tree;
    bool is_stop_of_all = source->stop.reason == EXP_STOP_DURATION || (tree && tree->stop.reason) ||
                          process_was_detached(source);
    return source->stop.reason && is_stop_of_all && source->stop.time <= time;
}

static void describe_cause_of_end(struct model_process *process, const struct exp_process *source)
{
    process->end = source->control.end <= EXP_END_SIGNAL && !process->is_detached
                       ? source->control.end
                       : EXP_END_UNKNOWN;
    process->end_status = source->has_control ? (int)source->control.end_status : -1;
}

/* A killed process may be seen to be gone before `collect` has noted the signal. */
static void learn_late_causes_of_ends(struct replay *replay)
{
    for (size_t i = 0; i < replay->experiment->process_count; i++) {
        const struct member *member =
            family_member(replay->family, replay->experiment->processes[i]);
        if (member->state == MEMBER_ENDED)
            describe_cause_of_end(&replay->model->processes[member->process], member->source);
    }
}

static void describe_end(struct replay *replay, const struct member *member,
                         const struct ending *ending)
{
    const struct exp_process *source = member->source;
    struct model_process *process = &replay->model->processes[member->process];
    process->end_time = since_start(replay, ending->time);
    process->running = source->running;
    process->is_detached = process_was_detached(source);
    describe_cause_of_end(process, source);
    process->is_unfinished = ending->is_unfinished;
    process->is_brief = !ending->is_unfinished && source != replay->program &&
                        family_is_brief(replay->family, member, ending->time);
    replay->model->brief_leakers +=
        process->is_brief && process->levels[EXP_KIND_MALLOC].live > process->passed_bytes;
}

/* Live statistics are those of the present, so an earlier moment has only the notes. */
static void read_statistics(struct replay *replay, struct member *member, uint64_t time,
                            bool is_whole)
{
    const struct model_experiment *experiment = own_experiment(replay);
    bool is_present =
        ((is_whole || !experiment->cut) && !member->ends_at_shutdown) || !experiment->has_notes;
    if (is_present) {
        shutdown_reach(member, time);
        statistics_read(member->statistics, time);
        if (member->claim_count)
            listed_take_releases(member, time);
    }
    observations_catch_up(replay->observations, member, is_present);
}

static void judge_at_end(struct member *member, uint64_t time, bool is_whole)
{
    struct process_heap *heap = member->heap;
    if (heap->has_shut_down || model_is_helper(heap->model, member->process))
        return;
    heap->collections.was_complete = is_whole && jvm_collected_at_exit(member->source);
    heap_publish_trends(heap, time);
}

/* Unless `is_whole`, the replay ends before the process does. */
static void end_process(struct replay *replay, struct member *member, uint64_t time, bool is_whole)
{
    struct model *model = replay->model;
    bool is_past = is_whole && model->selection->at && !member->ends_at_shutdown;
    const struct ending ending = {
        member->process, time, is_past ? CHANGE_DROPPED : CHANGE_LEAKED,
        !is_past && (!is_whole || outlives_recording(replay, member->source, time))};
    shutdown_reach(member, member->ends_at_shutdown ? EXP_TIME_NEVER : time);
    read_statistics(replay, member, time, is_whole);
    if (is_whole)
        observations_note_end(replay->observations, member);
    footprints_end(&model->processes[member->process]);
    describe_end(replay, member, &ending);
    launchers_book(member, replay->program);
    shutdown_book(member);
    if (!is_past)
        judge_at_end(member, time, is_whole);
    if (!ending.is_unfinished && member->heap->open_fork_count)
        statistics_bequeath(member->statistics, time);
    scan_plan_end_process(replay->plan, member->source, is_whole, ending.change);
    statistics_end(member->statistics, &ending);
    member->statistics = NULL;
    family_end(member, &ending);
    MODEL_NOTIFY(model, process_ended, ending.process);
}

static bool is_past_window(const struct replay *replay, uint64_t time)
{
    const struct model_experiment *experiment = own_experiment(replay);
    const struct window *window = &experiment->window;
    return since_start(replay, time) > window->to ||
           (window->peak_bytes && experiment->levels[window->peak_kind].peak >= window->peak_bytes);
}

static void reach_forks(struct replay *replay, uint64_t time)
{
    uint64_t window_end = own_experiment(replay)->window.to;
    family_reach(replay->family, since_start(replay, time) > window_end
                                     ? replay->start_time + window_end + 1
                                     : time);
}

/* Brings the replay to `time`; false if the window ends first. */
static bool reach(struct replay *replay, uint64_t time)
{
    for (uint64_t next; (next = observations_next_time(replay->observations)) < time &&
                        !(replay->model->from_statistics && is_past_window(replay, 0));) {
        reach_forks(replay, next);
        observations_step(replay->observations);
    }
    reach_forks(replay, time);
    scan_plan_reach(replay->plan, time);
    struct model_experiment *experiment = own_experiment(replay);
    experiment->cut = is_past_window(replay, time);
    replay->latest_time = experiment->cut ? replay->start_time + experiment->window.to
                                          : MAX(replay->latest_time, time);
    return !experiment->cut;
}

/* In runs that end at each reading, fork and snapshot, and one by one at the window's end. */
static void apply_packets(struct replay *replay, const struct exp_batch *batch)
{
    struct member *member = family_member(replay->family, batch->process);
    const Heap_packet *next = batch->packets, *end = next + batch->count;
    uint64_t window_end = own_experiment(replay)->window.to;
    while (next < end && reach(replay, next->time) && !member_is_past(member, next->time)) {
        shutdown_reach(member, next->time);
        uint64_t limit = observations_next_time(replay->observations);
        limit = MIN(limit, scan_plan_next_time(replay->plan));
        limit = MIN(limit, family_next_time(replay->family));
        if (next->time <= member->shutdown_time)
            limit = MIN(limit, member->shutdown_time);
        if (window_end < since_start(replay, limit))
            limit = replay->start_time + window_end;
        const Heap_packet *stop = end[-1].time < limit ? end : next + 1;
        while (stop < end && stop->time < limit)
            stop++;
        if (family_needs(member))
            process_heap_apply(member->heap, next, (size_t)(stop - next));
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
        end_process(replay, family_member(replay->family, batch->process), batch->time, true);
}

static void take_back_trends(struct replay *replay)
{
    trend_checkpoint_restore(&replay->lasting_trends, replay->model);
}

void replay_show_trends(struct replay *replay)
{
    take_back_trends(replay);
    trend_checkpoint_set(&replay->lasting_trends, replay->model);
    FOR_RUNNING (replay, member)
        if (!member->heap->has_shut_down)
            heap_publish_trends(member->heap, replay->latest_time);
}

bool replay_advance(struct replay *replay, uint64_t events, struct exp_error *error)
{
    struct model *model = replay->model;
    take_back_trends(replay);
    if (!replay->cursor) {
        family_renew(replay->family);
        replay->cursor = exp_cursor_create(replay->experiment, NULL);
        exp_cursor_ask_last_seen(replay->cursor, last_seen, replay);
    }
    uint64_t next_progress = model->event_count + EVENTS_BETWEEN_PROGRESS;
    struct exp_batch batch;
    enum exp_step step = EXP_STEP_DONE;
    uint64_t first_event = model->event_count;
    model->behind = false;
    for (bool is_first = true; !own_experiment(replay)->cut && !model->behind; is_first = false) {
        step = exp_cursor_next(replay->cursor, &batch, error);
        if (is_first) { /* which has refreshed the experiment */
            family_renew(replay->family);
            learn_late_causes_of_ends(replay);
            moments_read_markers(model, replay->experiment, replay->start_time);
            observations_renew(replay->observations);
            shutdowns_find(replay->family, replay->experiment);
            replay->program = launchers_find_program(replay->experiment);
            scan_plan_renew(replay->plan, replay->family);
        }
        if (step >= EXP_STEP_CAUGHT_UP)
            break;
        take_step(replay, step, &batch);
        model->behind = !own_experiment(replay)->cut && model->event_count - first_event >= events;
        if (events == UINT64_MAX && model->event_count >= next_progress) {
            next_progress = model->event_count + EVENTS_BETWEEN_PROGRESS;
            progress_show(replay->experiment->path, exp_cursor_progress(replay->cursor),
                          model->event_count);
        }
    }
    progress_hide();
    model->running = step == EXP_STEP_CAUGHT_UP || model->behind;
    if (step == EXP_STEP_CAUGHT_UP && batch.time != EXP_TIME_NEVER)
        reach(replay, batch.time);
    own_experiment(replay)->attachment = attachment_of(replay->experiment);
    own_experiment(replay)->duration = since_start(replay, replay->latest_time);
    FOR_RUNNING (replay, member)
        read_statistics(replay, member, replay->latest_time, false);
    return step != EXP_STEP_ERROR;
}

double replay_progress(const struct replay *replay)
{
    return exp_cursor_progress(replay->cursor);
}

void replay_warn(const struct replay *replay)
{
    FOR_RUNNING (replay, member)
        statistics_warn(member->statistics);
    warn_of_experiment(replay->model, replay->experiment, replay->start_time);
}

void replay_each_listed_block(const struct replay *replay, block_visitor *visit, void *context)
{
    FOR_RUNNING (replay, member)
        statistics_each_block(member->statistics, visit, context);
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

/* If every leak has a class, any snapshot shows that nothing else is lost. */
static void settle_classes(struct model *model)
{
    bool has_snapshot = false, lacks_classes = false;
    for (size_t i = 0; i < model->process_count; i++) {
        const struct process_scan *scan = &model->processes[i].scan;
        has_snapshot |= scan->has_classes;
        lacks_classes |= !scan->has_classes && scan->leaked_blocks;
    }
    model->has_classes |= has_snapshot && !lacks_classes;
}

void replay_close(struct replay *replay)
{
    take_back_trends(replay);
    FOR_RUNNING (replay, member)
        end_process(replay, member, replay->latest_time, false);
    replay_warn(replay);
    family_destroy(replay->family, replay->latest_time);
    settle_classes(replay->model);
    close_accounts(replay->model, replay->first_thread);
    observations_close(replay->observations);
    scan_plan_destroy(replay->plan);
    exp_cursor_destroy(replay->cursor);
    exp_close(replay->experiment);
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
    bool done = true, any_running = false;
    for (size_t i = 0; done && i < expanded.count; i++) {
        if (!replay_selects_rank(model->selection, expanded.items[i]))
            continue;
        struct replay *replay = replay_open(model, expanded.items[i], error);
        done = replay && (!packets || replay_advance(replay, UINT64_MAX, error));
        any_running |= model->running;
        if (replay)
            replay_close(replay);
    }
    model->running = any_running;
    string_list_clear(&expanded);
    return done && (model->experiment_count ||
                    exp_fail(error, "%s has no such rank as --rank asks for", paths->items[0]));
}
