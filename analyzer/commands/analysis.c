#include "analyzer/commands/analysis.h"

#include "analyzer/output/warnings.h"
#include "analyzer/query/caveats.h"
#include "analyzer/query/lost.h"
#include "analyzer/query/patterns.h"
#include "analyzer/replay/replay.h"
#include "experiments/base/quantity.h"
#include "experiments/base/suggest.h"

#include <string.h>

enum { USUAL_FRAMES = 12, WARNINGS_UNDER_A_VIEW = 6 };

void analysis_init(struct analysis *analysis)
{
    *analysis = (struct analysis){
        .asked = {.limit = LIMIT_DEFAULT, .frame_limit = USUAL_FRAMES, .sort = SORT_DEFAULT},
        .output = {.file = stdout, .json = {.file = stdout}},
        .report = {&analysis->found, &analysis->asked, &analysis->output},
    };
}

void analysis_deinit(struct analysis *analysis)
{
    findings_deinit(&analysis->baseline);
    findings_deinit(&analysis->found);
    string_list_clear(&analysis->asked.subjects);
    string_list_clear(&analysis->asked.source_directories);
    string_list_clear(&analysis->rules.wrappers);
    string_list_clear(&analysis->rules.not_wrappers);
    string_list_clear(&analysis->rules.mine);
    string_list_clear(&analysis->paths);
    selection_deinit(&analysis->selection);
}

static bool parse_choice(const char *what, const char *word, const char *const *choices,
                         size_t count, unsigned *choice, struct exp_error *error)
{
    if (!word)
        return true;
    struct suggestion suggestion = {.typed = word};
    for (*choice = 0; *choice < count; ++*choice) {
        if (strcmp(choices[*choice], word) == 0)
            return true;
        suggestion_consider(&suggestion, choices[*choice]);
    }
    suggestion_fail(&suggestion, what, "", error);
    return false;
}

static bool parse_count(const char *option, const char *text, uint64_t *count,
                        struct exp_error *error)
{
    return !text || quantity_parse_count(text, count) ||
           exp_fail(error, "--%s needs a number (0 for all), not '%s'", option, text);
}

bool analysis_parse_source(const char *value, bool *has_source, struct exp_error *error)
{
    bool is_off = !*has_source;
    bool is_valid = choice_parse_either("--source takes", value, "on", "off", &is_off, error);
    *has_source = !is_off;
    return is_valid;
}

static void begin_findings(struct analysis *analysis, struct findings *found)
{
    findings_init(found, &analysis->rules);
    found->kind = analysis->selection.kind;
    model_select(found->model, &analysis->selection);
}

bool analysis_prepare(struct analysis *analysis, struct exp_error *error)
{
    static const char *const formats[] = {
        [FORMAT_TEXT] = "text", [FORMAT_CSV] = "csv", [FORMAT_JSON] = "json"};
    struct question *asked = &analysis->asked;
    unsigned format = FORMAT_TEXT;
    unsigned kind = analysis->default_kind == SHOWS_JAVA ? EXP_KIND_JAVA : EXP_KIND_MALLOC;
    if (!parse_choice("format", analysis->format, formats, COUNT_OF(formats), &format, error) ||
        !parse_choice("kind", analysis->kind, kind_names, EXP_KIND_COUNT, &kind, error) ||
        !parse_count("limit", analysis->limit, &asked->limit, error) ||
        !parse_count("frames", analysis->frames, &asked->frame_limit, error) ||
        (analysis->sort &&
         !metric_parse(analysis->sort, &asked->sort, &asked->sort_scope, error)) ||
        !selection_prepare(&analysis->selection, error))
        return false;
    analysis->output.format = format;
    analysis->selection.kind = kind;
    analysis->selection.takes_usual_kind =
        !analysis->kind && analysis->default_kind == SHOWS_USUAL_KIND;
    begin_findings(analysis, &analysis->found);
    return true;
}

bool analysis_prepare_from_logs(struct analysis *analysis, struct exp_error *error)
{
    if (!analysis->paths.count)
        return exp_fail(error, "no experiment given; see --help");
    struct model *logs = model_create();
    struct exp_error ignored; /* the replay reports it */
    if (!analysis->kind && replay_paths(logs, &analysis->paths, false, &ignored) &&
        model_usual_kind(logs) == EXP_KIND_JAVA)
        analysis->default_kind = SHOWS_JAVA;
    model_destroy(logs);
    return analysis_prepare(analysis, error);
}

bool analysis_replay(struct analysis *analysis, struct exp_error *error)
{
    struct findings *found = &analysis->found;
    if (!replay_paths(found->model, &analysis->paths, true, error))
        return false;
    if (analysis->selection.takes_usual_kind)
        found->kind = model_usual_kind(found->model);
    findings_settle(found);
    if (!analysis->kind && analysis->default_kind != SHOWS_ALL_KINDS)
        warn_of_default_kind(found->model, found->kind);
    if (metric_is_class(analysis->asked.sort))
        warn_of_classes(found);
    warn_of_unused_patterns(found, analysis->baseline.model ? &analysis->baseline : NULL,
                            &analysis->asked.subjects);
    return true;
}

bool analysis_replay_baseline(struct analysis *analysis, const char *path, struct exp_error *error)
{
    begin_findings(analysis, &analysis->baseline);
    analysis->baseline.model->judges_every_free = analysis->found.model->judges_every_free;
    struct string_list paths = {&(char *){(char *)path}, 1};
    if (!replay_paths(analysis->baseline.model, &paths, true, error))
        return false;
    findings_settle(&analysis->baseline);
    if (metric_is_class(analysis->asked.sort))
        warn_of_classes(&analysis->baseline);
    return true;
}

struct comparison analysis_compare(struct analysis *analysis)
{
    struct comparison comparison = comparison_make(&analysis->baseline, &analysis->found);
    struct model *old = analysis->baseline.model;
    warn_of_symbols(old);
    for (size_t i = 0; i < old->warning_count; i++)
        if (!old->warnings[i].is_note)
            model_warn(analysis->found.model, old->warnings[i].code, old->warnings[i].incomplete,
                       "in %s: %s", old->experiments[0].path, old->warnings[i].text);
    return comparison;
}

void analysis_begin_output(struct analysis *analysis)
{
    if (analysis->output.format != FORMAT_JSON)
        return;
    json_begin_object(&analysis->output.json, NULL);
    json_unsigned(&analysis->output.json, "schema", 1);
}

void analysis_end_output(struct analysis *analysis, bool all_warnings)
{
    struct model *model = analysis->found.model;
    struct output *output = &analysis->output;
    warn_of_symbols(model);
    if (output->format == FORMAT_JSON) {
        json_warnings(&output->json, model);
        json_end_object(&output->json);
    } else if (output->format == FORMAT_TEXT) {
        warnings_print(model, output,
                       all_warnings || !analysis->asked.limit ? SIZE_MAX : WARNINGS_UNDER_A_VIEW);
    } else {
        for (size_t i = 0; i < model->warning_count; i++)
            (model->warnings[i].is_note ? command_note : command_warn)("%s",
                                                                       model->warnings[i].text);
    }
}
