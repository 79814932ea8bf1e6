/* `analyzer diff OLD NEW`: before, after and the difference. */
#include "analyzer/commands/analysis.h"
#include "analyzer/output/culprit.h"
#include "analyzer/output/frames.h"
#include "analyzer/query/callers.h"

#include <stdlib.h>

enum { USUAL_PLACES = 5, USUAL_STACKS = 10 };

static struct change totals_of(const struct comparison *comparison)
{
    return (struct change){.before = comparison->old->totals, .after = comparison->new->totals};
}

/* Of the classes, tables have only the lost bytes, unless another is asked for. */
static bool is_compared(const struct report *report, const struct comparison *comparison,
                        enum metric metric)
{
    return metric_is_shown(metric,
                           comparison_has_classes(comparison) &&
                               (metric == METRIC_LOST_BYTES || metric == report->asked->sort));
}

static void print_totals(const struct report *report, const struct comparison *comparison)
{
    FILE *file = report->output->file;
    char *options = selection_describe(report->found->model->selection);
    char *title =
        mem_format("From %s to %s%s%s", comparison->old->model->experiments[0].path,
                   report->found->model->experiments[0].path, *options ? ", with " : "", options);
    output_section(report->output, title);
    free(title);
    free(options);
    fprintf(file, "  %-14s %11s %11s %12s\n", "", "Before", "After", "Change");
    struct change totals = totals_of(comparison);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (!is_compared(report, comparison, metric))
            continue;
        uint64_t before = totals.before.of[metric];
        int64_t change = change_of(&totals, metric);
        fprintf(file, "  %-14s %11s %11s %12s",
                metric == METRIC_PEAK_BYTES ? "Peak" : metric_title(report->found, metric),
                metric_text(metric, before).text, metric_text(metric, totals.after.of[metric]).text,
                metric_change_text(metric, change).text);
        if (before && change)
            fprintf(file, "  %+.1f%%", 100 * (double)change / (double)before);
        fputc('\n', file);
    }
}

static void add_figures(struct table *table, const struct change *change, enum metric metric)
{
    table_text(table, metric_name(metric));
    table_number(table, change->before.of[metric]);
    table_number(table, change->after.of[metric]);
    table_signed(table, change_of(change, metric));
}

#define CHANGE_COLUMNS(type)                                                             \
    {"metric", NULL, COLUMN_TEXT}, {"before", "Before", type}, {"after", "After", type}, \
        {"change", "Change", type}, PLACE_COLUMNS

/* Into `table`, or else into one of its own with the callers. */
static void write_places(const struct report *report, const struct comparison *comparison,
                         enum metric metric, struct table *table)
{
    enum column_type type = metric_is_count(metric) ? COLUMN_COUNT : COLUMN_BYTES;
    const struct column columns[] = {CHANGE_COLUMNS(type), CULPRIT_COLUMN};
    size_t count = comparison->place_count;
    struct row *rows = changes_ranked(comparison->places, &count, metric);
    count = rows_above_zero(rows, count, metric);
    size_t shown = report_limit(report, count, USUAL_PLACES);
    bool is_own = !table && shown;
    if (is_own)
        table = table_begin(report->output, NULL, metric_title(report->found, metric), columns,
                            COUNT_OF(columns));
    for (size_t i = 0; i < shown; i++) {
        struct culprit culprit = change_culprit(comparison, rows[i].index, metric);
        struct source_frame place = frame_at(culprit.place);
        add_figures(table, &comparison->places[rows[i].index], metric);
        table_place(table, &place, true);
        table_culprit(table, &culprit);
    }
    if (is_own)
        table_end(table);
    report_omitted(report, count - shown, "place", "places");
    free(rows);
}

static void write_tables(const struct report *report, const struct comparison *comparison)
{
    static const struct column columns[] = {CHANGE_COLUMNS(COLUMN_NUMBER)};
    struct table *table = NULL;
    if (report->output->format == FORMAT_CSV)
        table = table_begin(report->output, NULL, NULL, columns, COUNT_OF(columns));
    else
        print_totals(report, comparison);
    struct change totals = totals_of(comparison);
    for (enum metric metric = 0; table && metric < METRIC_COUNT; metric++) {
        if (!is_compared(report, comparison, metric))
            continue;
        add_figures(table, &totals, metric);
        table_place(table, &(struct source_frame){0}, false);
    }
    enum metric chosen = report_sort(report, SORT_DEFAULT);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        bool is_usual = table || (metric != METRIC_LEAKED_BLOCKS && metric != METRIC_BYTES);
        if (is_compared(report, comparison, metric) &&
            (metric != METRIC_PEAK_BYTES || comparison_has_peaks(comparison)) &&
            (chosen == SORT_DEFAULT ? is_usual : metric == chosen))
            write_places(report, comparison, metric, table);
    }
    if (table)
        table_end(table);
}

static void json_change(struct json *json, const struct change *change, bool knows_peak)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        if (metric == METRIC_PEAK_BYTES && !knows_peak)
            json_string(json, metric_name(metric), NULL);
        else if (metric_is_shown(metric, change->before.has_classes && change->after.has_classes))
            json_signed(json, metric_name(metric), change_of(change, metric));
    json_signed(json, "frees", (int64_t)(change->after.frees - change->before.frees));
}

static void json_side(struct json *json, const char *key, const struct figures *figures,
                      const struct findings *found)
{
    json_begin_object(json, key);
    json_known_figures(json, figures, !found->model->from_statistics);
    json_end_object(json);
}

/* Gives how many rows differ in more than their peaks, and keeps those. */
static size_t drop_peaks(struct row *rows, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        bool differs = false;
        for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
            differs |= metric != METRIC_PEAK_BYTES && rows[i].figures.of[metric];
        if (differs)
            rows[kept++] = rows[i];
    }
    return kept;
}

/* Gives the number left out. */
static size_t json_changes(const struct report *report, const struct comparison *comparison,
                           bool of_stacks)
{
    struct json *json = &report->output->json;
    const struct change *changes = of_stacks ? comparison->stacks : comparison->places;
    size_t count = of_stacks ? comparison->stack_count : comparison->place_count;
    enum metric metric = report_sort(report, METRIC_PEAK_BYTES);
    bool has_peaks = comparison_has_peaks(comparison);
    if (metric == METRIC_PEAK_BYTES && !has_peaks)
        metric = METRIC_LEAKED_BYTES;
    struct row *rows = changes_ranked(changes, &count, metric);
    count = has_peaks ? count : drop_peaks(rows, count);
    size_t shown = report_limit(report, count, USUAL_STACKS);
    json_begin_array(json, of_stacks ? "stacks" : "places");
    for (size_t i = 0; i < shown; i++) {
        const struct change *change = &changes[rows[i].index];
        json_begin_object(json, NULL);
        json_change(json, change, has_peaks);
        json_side(json, "before", &change->before, comparison->old);
        json_side(json, "after", &change->after, comparison->new);
        if (of_stacks) {
            struct model *model = change->found->model;
            json_stack(json, &model->tree, model->sites[change->site].stack);
        } else {
            struct culprit culprit = change_culprit(comparison, rows[i].index, metric);
            struct source_frame place = frame_at(culprit.place);
            json_frame(json, &place);
            json_culprit(json, "callers", &culprit);
        }
        json_end_object(json);
    }
    json_end_array(json);
    free(rows);
    return count - shown;
}

static void write_json(const struct report *report, const struct comparison *comparison)
{
    struct json *json = &report->output->json;
    struct change totals = totals_of(comparison);
    json_begin_object(json, "totals");
    json_change(json, &totals, true);
    json_end_object(json);
    json_figures_member(json, "before", &totals.before);
    json_figures_member(json, "after", &totals.after);
    json_string(json, "kind", kind_names[report->found->kind]);
    json_changes(report, comparison, false);
    report_omitted(report, json_changes(report, comparison, true), "stack", "stacks");
}

static bool compare(struct analysis *analysis, const struct string_list *paths,
                    struct exp_error *error)
{
    if (paths->count != 2)
        return exp_fail(error, "diff needs two experiments: OLD and NEW");
    string_list_add(&analysis->paths, paths->items[1]);
    if (!analysis_replay_baseline(analysis, paths->items[0], error) ||
        !analysis_replay(analysis, error))
        return false;
    struct comparison comparison = analysis_compare(analysis);
    analysis_begin_output(analysis);
    (analysis->output.format == FORMAT_JSON ? write_json : write_tables)(&analysis->report,
                                                                         &comparison);
    analysis_end_output(analysis, false);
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
