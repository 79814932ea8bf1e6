#include "analyzer/profile/profile.h"

#include "analyzer/profile/statistics.h"
#include "analyzer/replay/replay.h"
#include "analyzer/replay/warnings.h"
#include "analyzer/views/totals.h"

#include <stdlib.h>

enum { EVENTS_PER_STEP = 1 << 20 };

static void note_change(void *context, const struct model_event *event)
{
    struct profile *profile = context;
    if (event->kind != profile->report->kind)
        return;
    if (event->change == CHANGE_LEAKED || event->change == CHANGE_DROPPED)
        snapshots_add_leaving(&profile->snapshots, event->site, event->time, event->amount.bytes);
    else
        snapshots_add(&profile->snapshots, event->site, event->time, event->amount.bytes);
    if (profile->served)
        block_register_note(&profile->blocks, &profile->lives, event);
}

static void note_process(void *context, uint32_t process, struct exp_process *source)
{
    struct profile *profile = context;
    const struct model *model = profile->report->model;
    if (profile->started_experiments < model->experiment_count)
        profile->start_time = source->control.start_time - model->processes[process].start_time;
    profile->started_experiments = model->experiment_count;
    profile->experiment = source->experiment;
    if (exp_stats_is_all(source)) {
        profile->from_statistics = true;
        statistics_add_process(profile->statistics, process, source);
    }
}

static void note_end(void *context, uint32_t process)
{
    struct profile *profile = context;
    statistics_end_process(profile->statistics, process);
    if (profile->served)
        block_register_end(&profile->blocks, process);
}

static void take_back_warnings(struct profile *profile)
{
    struct model *model = profile->report->model;
    string_set_clear(&model->warning_texts);
    for (size_t i = 0; i < model->warning_count; i++) {
        if (i < profile->lasting_warnings) {
            string_set_add(&model->warning_texts, model->warnings[i].text);
        } else {
            free(model->warnings[i].code);
            free(model->warnings[i].text);
        }
    }
    model->warning_count = profile->lasting_warnings;
}

static void close_replay(struct profile *profile)
{
    replay_close(profile->replay);
    profile->replay = NULL;
}

static bool advance(struct profile *profile, uint64_t events, struct exp_error *error)
{
    bool advanced = replay_advance_by(profile->replay, events, error);
    statistics_read(profile->statistics);
    profile->following = advanced && profile->report->model->live;
    if (!profile->following)
        close_replay(profile);
    return advanced;
}

bool profile_open(struct profile *profile, const struct string_list *paths, struct exp_error *error)
{
    struct model *model = profile->report->model;
    profile->outline.report = profile->report;
    profile->statistics = statistics_create(profile);
    profile->timeline = timeline_create(model);
    model_observe(model, (struct model_observer){.changed = note_change,
                                                 .process_began = note_process,
                                                 .process_ended = note_end,
                                                 .context = profile});
    struct string_list expanded = {0};
    for (size_t i = 0; i < paths->count; i++)
        exp_expand_path(paths->items[i], &expanded);
    bool follows = profile->served && expanded.count == 1 &&
                   replay_selects_rank(model->selection, expanded.items[0]);
    if (follows)
        profile->replay = replay_open(model, expanded.items[0], error);
    bool done = follows ? profile->replay && advance(profile, UINT64_MAX, error)
                        : replay_paths(model, paths, true, error);
    if (model->live && profile->served && !follows)
        model_warn(model, "not_followed", true,
                   "several experiments are read only once; serve one alone to follow it");
    profile->lasting_warnings = model->warning_count;
    string_list_clear(&expanded);
    return done;
}

void profile_follow(struct profile *profile)
{
    if (!profile->following)
        return;
    struct model *model = profile->report->model;
    take_back_warnings(profile);
    struct exp_error error;
    if (!advance(profile, EVENTS_PER_STEP, &error))
        model_warn(model, "not_followed", true, "the experiment can no longer be followed: %s",
                   error.message);
    profile->lasting_warnings = model->warning_count;
}

static bool any_process_runs(const struct model *model)
{
    for (size_t i = 0; i < model->process_count; i++)
        if (model->processes[i].running)
            return true;
    return false;
}

void profile_settle(struct profile *profile)
{
    struct report *report = profile->report;
    struct model *model = report->model;
    take_back_warnings(profile);
    if (profile->following && profile->experiment)
        warn_of_experiment(model, profile->experiment, profile->start_time);
    if (model->experiment_count == 1)
        snapshots_finish(&profile->snapshots,
                         any_process_runs(model) ? model->experiments[0].duration : 0);
    report->totals = model_totals(model, report->kind);
    statistics_settle(profile->statistics);
    warn_of_kind(model, report->kind);
}

void profile_close(struct profile *profile)
{
    if (profile->replay)
        close_replay(profile);
    statistics_destroy(profile->statistics);
    if (profile->timeline)
        timeline_destroy(profile->timeline);
    outline_deinit(&profile->outline);
    free(profile->lives.items);
    snapshots_deinit(&profile->snapshots);
    block_register_deinit(&profile->blocks);
}

bool profile_has_site(const struct profile *profile, uint32_t site)
{
    const struct site *own = &profile->report->model->sites[site];
    return own->kind == profile->report->kind && account_is_used(&own->account);
}

struct live_figures site_live_figures(const struct site *site)
{
    struct figures figures = account_figures(
        &(struct account){.live = site->account.live, .rounding = site->account.rounding}, 0);
    return (struct live_figures){figures.leaked_blocks, figures.leaked_bytes};
}

struct live_figures profile_live_totals(const struct profile *profile)
{
    const struct model *model = profile->report->model;
    struct live_figures totals = {0};
    for (size_t i = 0; i < model->site_count; i++) {
        if (model->sites[i].kind == profile->report->kind) {
            struct live_figures live = site_live_figures(&model->sites[i]);
            totals.blocks += live.blocks;
            totals.bytes += live.bytes;
        }
    }
    return totals;
}

void profile_totals_json(struct profile *profile, struct json *json)
{
    struct report report = *profile->report;
    report.output.json = *json;
    totals_json(&report);
    *json = report.output.json;
    struct live_figures live = profile_live_totals(profile);
    json_bool(json, "recording", profile->following);
    json_bool(json, "behind", profile->following && report.model->behind);
    json_real(json, "duration", (double)report.model->experiments[0].duration / 1e9);
    json_begin_object(json, "live");
    json_unsigned(json, "bytes", live.bytes);
    json_unsigned(json, "blocks", live.blocks);
    json_end_object(json);
}

void profile_each_block(struct profile *profile, block_visitor *visit, void *context)
{
    block_register_each(&profile->blocks, profile->following, visit, context);
    statistics_each_block(profile->statistics, visit, context);
}
