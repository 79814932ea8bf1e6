#include "analyzer/commands/analysis.h"

#include "analyzer/output/text.h"
#include "analyzer/replay/replay.h"
#include "analyzer/replay/warnings.h"
#include "experiments/base/quantity.h"
#include "experiments/base/suggest.h"

#include <string.h>

enum { USUAL_FRAMES = 12, WARNINGS_UNDER_A_VIEW = 6 };

void analysis_init(struct analysis *analysis)
{
    struct model *model = model_create();
    *analysis = (struct analysis){.report = {
                                      .model = model,
                                      .output = {.file = stdout, .json = {.file = stdout}},
                                      .folding = {.tree = &model->tree},
                                      .limit = LIMIT_DEFAULT,
                                      .frame_limit = USUAL_FRAMES,
                                      .sort = METRIC_COUNT,
                                  }};
}

void analysis_deinit(struct analysis *analysis)
{
    id_map_clear(&analysis->baseline.folding.verdicts);
    if (analysis->baseline.model)
        model_destroy(analysis->baseline.model);
    folding_deinit(&analysis->report.folding);
    model_destroy(analysis->report.model);
    string_list_clear(&analysis->report.subjects);
    string_list_clear(&analysis->report.source_directories);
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

bool analysis_prepare(struct analysis *analysis, struct exp_error *error)
{
    static const char *const formats[] = {
        [FORMAT_TEXT] = "text", [FORMAT_CSV] = "csv", [FORMAT_JSON] = "json"};
    struct report *report = &analysis->report;
    unsigned format = FORMAT_TEXT, kind = EXP_KIND_MALLOC;
    if (!parse_choice("format", analysis->format, formats, COUNT_OF(formats), &format, error) ||
        !parse_choice("kind", analysis->kind, kind_names, EXP_KIND_COUNT, &kind, error) ||
        !parse_count("limit", analysis->limit, &report->limit, error) ||
        !parse_count("frames", analysis->frames, &report->frame_limit, error) ||
        (analysis->sort &&
         !metric_parse(analysis->sort, &report->sort, &report->sort_scope, error)) ||
        !selection_prepare(&analysis->selection, error))
        return false;
    report->output.format = format;
    report->kind = analysis->selection.kind = kind;
    model_select(report->model, &analysis->selection);
    return true;
}

bool analysis_replay(struct report *report, const struct string_list *paths,
                     struct exp_error *error)
{
    struct model *model = report->model;
    if (!replay_paths(model, paths, true, error))
        return false;
    if (model->selection->default_kind)
        report->kind = model->selection->default_kind(model);
    report->totals = model_totals(model, report->kind);
    warn_of_kind(model, report->kind);
    return true;
}

bool analysis_replay_baseline(struct analysis *analysis, const char *path, struct exp_error *error)
{
    struct report *baseline = &analysis->baseline;
    *baseline = analysis->report;
    baseline->model = model_create();
    baseline->folding.tree = &baseline->model->tree;
    baseline->folding.verdicts = (struct id_map){0};
    model_select(baseline->model, &analysis->selection);
    struct string_list paths = {0};
    string_list_add(&paths, path);
    bool done = analysis_replay(baseline, &paths, error);
    string_list_clear(&paths);
    return done;
}

struct comparison analysis_compare(struct analysis *analysis)
{
    struct comparison comparison = comparison_make(&analysis->baseline, &analysis->report);
    struct model *old = analysis->baseline.model;
    warn_of_symbols(old);
    for (size_t i = 0; i < old->warning_count; i++)
        if (!old->warnings[i].is_note)
            model_warn(analysis->report.model, old->warnings[i].code, old->warnings[i].incomplete,
                       "in %s: %s", old->experiments[0].path, old->warnings[i].text);
    return comparison;
}

void analysis_begin_output(struct report *report)
{
    if (report->output.format != FORMAT_JSON)
        return;
    json_begin_object(&report->output.json, NULL);
    json_unsigned(&report->output.json, "schema", 1);
}

/* What is missing comes before what is only worth saying. */
static void print_warnings(struct report *report, size_t limit)
{
    const struct model *model = report->model;
    FILE *file = report->output.file;
    if (model->warning_count)
        output_section(&report->output, NULL);
    size_t shown = 0;
    for (size_t i = 0; i < 2 * model->warning_count && shown < limit; i++) {
        const struct model_warning *warning = &model->warnings[i % model->warning_count];
        if (warning->incomplete != (i < model->warning_count))
            continue;
        fputs(warning->is_note ? "Note: " : "Warning: ", file);
        text_print(file, warning->text);
        fputc('\n', file);
        shown++;
    }
    if (shown < model->warning_count)
        fprintf(file, "... and %zu more warnings (--limit 0 shows all)\n",
                model->warning_count - shown);
}

void analysis_end_output(struct report *report, bool all_warnings)
{
    warn_of_symbols(report->model);
    if (report->output.format == FORMAT_JSON) {
        json_warnings(&report->output.json, report->model);
        json_end_object(&report->output.json);
    } else if (report->output.format == FORMAT_TEXT) {
        print_warnings(report, all_warnings || !report->limit ? SIZE_MAX : WARNINGS_UNDER_A_VIEW);
    } else {
        for (size_t i = 0; i < report->model->warning_count; i++)
            (report->model->warnings[i].is_note ? command_note : command_warn)(
                "%s", report->model->warnings[i].text);
    }
}
