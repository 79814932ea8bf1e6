/* `analyzer diff OLD NEW`: before, after and the difference. */
#include "analyzer/commands/analysis.h"
#include "analyzer/views/comparison.h"
#include "analyzer/views/frames.h"

#include <stdlib.h>

enum { USUAL_PLACES = 5, USUAL_STACKS = 10, CALLERS_WIDTH = 44 };

static struct change totals_of(const struct comparison *comparison)
{
    return (struct change){.before = comparison->old->totals, .after = comparison->new->totals};
}

static void print_totals(const struct comparison *comparison)
{
    struct report *report = comparison->new;
    FILE *file = report->output.file;
    char *options = selection_describe(report->model->selection);
    char *title =
        mem_format("From %s to %s%s%s", comparison->old->model->experiments[0].path,
                   report->model->experiments[0].path, *options ? ", with " : "", options);
    output_section(&report->output, title);
    free(title);
    free(options);
    fprintf(file, "  %-14s %11s %11s %12s\n", "", "Before", "After", "Change");
    struct change totals = totals_of(comparison);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        uint64_t before = metric_value(&totals.before, metric);
        int64_t change = change_of(&totals, metric);
        fprintf(file, "  %-14s %11s %11s %12s",
                metric == METRIC_PEAK_BYTES ? "Peak" : metric_title(report, metric),
                metric_text(metric, before).text,
                metric_text(metric, metric_value(&totals.after, metric)).text,
                metric_change_text(metric, change).text);
        if (before && change)
            fprintf(file, "  %+.1f%%", 100 * (double)change / (double)before);
        fputc('\n', file);
    }
}

static void add_figures(struct table *table, const struct change *change, enum metric metric)
{
    table_text(table, metric_name(metric));
    table_number(table, metric_value(&change->before, metric));
    table_number(table, metric_value(&change->after, metric));
    table_signed(table, change_of(change, metric));
}

#define CHANGE_COLUMNS(type)                                                             \
    {"metric", NULL, COLUMN_TEXT}, {"before", "Before", type}, {"after", "After", type}, \
        {"change", "Change", type}, PLACE_COLUMNS

/* Into `table`, or else into one of its own with the callers. */
static void write_places(const struct comparison *comparison, enum metric metric,
                         struct table *table)
{
    struct report *report = comparison->new;
    enum column_type type = metric_is_count(metric) ? COLUMN_COUNT : COLUMN_BYTES;
    const struct column columns[] = {CHANGE_COLUMNS(type), {"callers", "", COLUMN_REMARK}};
    size_t count = comparison->place_count;
    struct row *rows = changes_ranked(comparison->places, &count, metric);
    while (count && !metric_value(&rows[count - 1].figures, metric))
        count--;
    size_t shown = report_limit(report, count, USUAL_PLACES);
    bool is_own = !table && shown;
    if (is_own)
        table = table_begin(&report->output, NULL, metric_title(report, metric), columns,
                            COUNT_OF(columns));
    for (size_t i = 0; i < shown; i++) {
        struct place place = comparison_place(comparison, rows[i].index, metric);
        add_figures(table, &comparison->places[rows[i].index], metric);
        table_place(table, report, &place.frame, true);
        char *callers = place_callers(&place, metric, CALLERS_WIDTH);
        if (is_own)
            table_text(table, callers);
        free(callers);
    }
    if (is_own)
        table_end(table);
    report_omitted(report, count - shown, "place", "places");
    free(rows);
}

static void write_tables(const struct comparison *comparison)
{
    static const struct column columns[] = {CHANGE_COLUMNS(COLUMN_NUMBER)};
    struct report *report = comparison->new;
    struct table *table = NULL;
    if (report->output.format == FORMAT_CSV)
        table = table_begin(&report->output, NULL, NULL, columns, COUNT_OF(columns));
    else
        print_totals(comparison);
    struct change totals = totals_of(comparison);
    for (enum metric metric = 0; table && metric < METRIC_COUNT; metric++) {
        add_figures(table, &totals, metric);
        table_place(table, report, &(struct source_frame){0}, false);
    }
    enum metric chosen = report_sort(report, METRIC_COUNT);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        bool is_usual = table || (metric != METRIC_LEAKED_BLOCKS && metric != METRIC_BYTES);
        if (chosen == METRIC_COUNT ? is_usual : metric == chosen)
            write_places(comparison, metric, table);
    }
    if (table)
        table_end(table);
}

static void json_change(struct json *json, const struct change *change)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        json_signed(json, metric_name(metric), change_of(change, metric));
    json_signed(json, "frees", (int64_t)(change->after.frees - change->before.frees));
}

static void json_sides(struct json *json, const struct change *change)
{
    json_figures_member(json, "before", &change->before);
    json_figures_member(json, "after", &change->after);
}

/* Gives the number left out. */
static size_t json_changes(const struct comparison *comparison, bool of_stacks)
{
    struct report *report = comparison->new;
    struct json *json = &report->output.json;
    const struct change *changes = of_stacks ? comparison->stacks : comparison->places;
    size_t count = of_stacks ? comparison->stack_count : comparison->place_count;
    enum metric metric = report_sort(report, METRIC_PEAK_BYTES);
    struct row *rows = changes_ranked(changes, &count, metric);
    size_t shown = report_limit(report, count, USUAL_STACKS);
    json_begin_array(json, of_stacks ? "stacks" : "places");
    for (size_t i = 0; i < shown; i++) {
        const struct change *change = &changes[rows[i].index];
        json_begin_object(json, NULL);
        json_change(json, change);
        json_sides(json, change);
        if (of_stacks) {
            struct model *model = change->report->model;
            json_stack(json, &model->tree, model->sites[change->site].stack);
        } else {
            struct place place = comparison_place(comparison, rows[i].index, metric);
            json_frame(json, &place.frame);
        }
        json_end_object(json);
    }
    json_end_array(json);
    free(rows);
    return count - shown;
}

static void write_json(const struct comparison *comparison)
{
    struct report *report = comparison->new;
    struct json *json = &report->output.json;
    struct change totals = totals_of(comparison);
    json_begin_object(json, "totals");
    json_change(json, &totals);
    json_end_object(json);
    json_sides(json, &totals);
    json_string(json, "kind", kind_names[report->kind]);
    json_changes(comparison, false);
    report_omitted(report, json_changes(comparison, true), "stack", "stacks");
}

static bool compare(struct analysis *analysis, const struct string_list *paths,
                    struct exp_error *error)
{
    if (paths->count != 2)
        return exp_fail(error, "diff needs two experiments: OLD and NEW");
    struct report *report = &analysis->report;
    if (!analysis_replay_baseline(analysis, paths->items[0], error) ||
        !analysis_replay(report, &(struct string_list){paths->items + 1, 1}, error))
        return false;
    struct comparison comparison = analysis_compare(analysis);
    analysis_begin_output(report);
    (report->output.format == FORMAT_JSON ? write_json : write_tables)(&comparison);
    analysis_end_output(report, false);
    comparison_deinit(&comparison);
    return true;
}

static enum command_status run_diff(char **arguments, struct exp_error *error)
{
    struct analysis analysis;
    analysis_init(&analysis);
    const struct command_option options[] = {
        OUTPUT_OPTIONS(&analysis), SORT_OPTION(&analysis), ANALYSIS_OPTIONS(&analysis), {0}};
    struct string_list paths = {0};
    bool done = command_parse(arguments, options, &paths, error) &&
                analysis_prepare(&analysis, error) && compare(&analysis, &paths, error);
    string_list_clear(&paths);
    analysis_deinit(&analysis);
    return done ? STATUS_DONE : STATUS_ERROR;
}

ANALYZER_VERB(diff, .name = "diff", .usage = "[OPTION...] OLD NEW",
              .summary = "show what changed between two experiments", .run = run_diff);
