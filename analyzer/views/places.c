/* The place table, as every other output has it. */
#include "analyzer/output/culprit.h"
#include "analyzer/output/frames.h"
#include "analyzer/output/verdict.h"
#include "analyzer/query/callers.h"
#include "analyzer/query/caveats.h"
#include "analyzer/views/view.h"

#include <stdlib.h>

enum { USUAL_PLACES = 15 };

static void write_json(struct json *json, const struct place_table *places, const struct row *rows,
                       size_t count, enum metric metric)
{
    json_begin_array(json, "places");
    for (const struct row *row = rows; row < rows + count; row++) {
        const struct place *place = &places->places[row->index];
        struct culprit culprit = place_culprit(places, row->index, metric);
        json_begin_object(json, NULL);
        json_place(json, &place->frame);
        json_figures(json, &place->figures);
        if (!place->verdict.kind)
            json_string(json, "verdict", NULL);
        json_lasting(json, &place->figures);
        json_verdict(json, places->found->model, &place->verdict);
        json_unsigned(json, "stacks", place->site_count);
        json_culprit(json, "callers", &culprit);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_table(const struct report *report, const struct place_table *places,
                        const struct row *rows, size_t count, enum metric metric)
{
    static const struct column columns[] = {
        FIGURE_COLUMNS,
        {"verdict", "Verdict", COLUMN_TEXT},
        {"growth_rate", NULL, COLUMN_NUMBER},
        {"own_function", NULL, COLUMN_TEXT},
        {"own_file", NULL, COLUMN_TEXT},
        {"own_line", NULL, COLUMN_NUMBER},
        PLACE_COLUMNS,
        CULPRIT_COLUMN,
    };
    struct table *table = figures_table_begin(
        report->output, report->found, metric_is_class(metric) ? metric : METRIC_KEPT_BYTES,
        "places", "Places", columns, COUNT_OF(columns) - (report->output->format != FORMAT_TEXT));
    for (const struct row *row = rows; row < rows + count; row++) {
        const struct place *place = &places->places[row->index];
        struct culprit culprit = place_culprit(places, row->index, metric);
        struct source_frame own = frame_at(culprit.own);
        table_figures(table, &place->figures);
        table_verdict(table, &place->verdict);
        table_text(table, own.label);
        table_text(table, own.file);
        table_number_if(table, own.line, own.line);
        table_place(table, &place->frame, true);
        table_culprit(table, &culprit);
    }
    table_end(table);
}

static bool show_places(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    struct place_table places = {.found = report->found};
    place_table_update(&places);
    enum metric metric = report_sort(report, findings_usual_metric(report->found));
    struct row *rows = places_ranked(&places, metric);
    size_t shown = report_limit(report, places.count, USUAL_PLACES);
    if (shown)
        note_if_nameless(report->found->model, &places.places[rows[0].index].frame);
    totals_begin(report->found, report->output);
    if (report->output->format == FORMAT_JSON)
        write_json(&report->output->json, &places, rows, shown, metric);
    else
        write_table(report, &places, rows, shown, metric);
    report_omitted(report, places.count - shown, "place", "places");
    free(rows);
    place_table_deinit(&places);
    return true;
}

ANALYZER_VIEW(places, .name = "places",
              .summary = "the source lines that allocated, each with its callers",
              .default_kind = SHOWS_USUAL_KIND, .show = show_places);
