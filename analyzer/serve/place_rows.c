#include "analyzer/serve/place_rows.h"

#include "analyzer/output/frames.h"
#include "analyzer/output/verdict.h"
#include "experiments/base/suggest.h"

#include <stdlib.h>

enum { CALLERS_WIDTH = 240 };

static const enum metric metrics[] = {
    METRIC_LIVE_BYTES,    METRIC_LIVE_BLOCKS, METRIC_PEAK_BYTES, METRIC_LEAKED_BYTES,
    METRIC_LEAKED_BLOCKS, METRIC_BYTES,       METRIC_ALLOCS,     METRIC_FREES,
};

/* The columns that can be sorted by: the metrics, and then these. */
enum { MEAN_LIFE = COUNT_OF(metrics), LONGEST_LIFE, VALUE_COUNT };

static const struct column columns[] = {
    {"id", NULL, COLUMN_NUMBER},
    {"live_bytes", NULL, COLUMN_BYTES},
    {"live_blocks", NULL, COLUMN_COUNT},
    FIGURE_COLUMNS,
    {"frees", NULL, COLUMN_COUNT},
    {"mean_life", NULL, COLUMN_DURATION},
    {"longest_life", NULL, COLUMN_DURATION},
    VERDICT_COLUMNS,
    PLACE_COLUMNS,
    {"stacks", NULL, COLUMN_COUNT},
    {"callers", NULL, COLUMN_TEXT},
};

static uint64_t value_of(const struct place *place, size_t value)
{
    if (value < MEAN_LIFE)
        return place->figures.of[metrics[value]];
    return value == MEAN_LIFE ? (uint64_t)(lives_mean(&place->lives, IN_TIME) + 0.5)
                              : place->lives.longest[IN_TIME];
}

struct row *place_rows_sorted(const struct place_table *places, const char *column,
                              enum metric *metric, struct exp_error *error)
{
    struct suggestion suggestion = {.typed = column};
    const struct figures *totals = &places->found->totals;
    for (*metric = METRIC_KEPT_BYTES; *metric < METRIC_COUNT; ++*metric)
        if ((metric_is_class(*metric) ? totals->has_classes : totals->has_shutdown) &&
            strcmp(metric_name(*metric), column) == 0)
            return places_ranked(places, *metric);
    size_t value = 0;
    for (; value < VALUE_COUNT && strcmp(columns[1 + value].key, column) != 0; value++)
        suggestion_consider(&suggestion, columns[1 + value].key);
    if (value == VALUE_COUNT) {
        suggestion_fail(&suggestion, "column", "", error);
        return NULL;
    }
    *metric = value < MEAN_LIFE ? metrics[value] : METRIC_FREES;
    struct row *rows = places_ranked(places, *metric);
    for (size_t i = 0; i < places->count; i++)
        rows[i].figures.of[*metric] = value_of(&places->places[rows[i].index], value);
    rows_sort(rows, places->count, *metric);
    return rows;
}

void place_rows_write(const struct place_table *places, struct output *output,
                      const struct row *rows, size_t count, enum metric metric)
{
    const struct model *model = places->found->model;
    struct table *table = figures_table_begin(output, places->found, metric, "places", NULL,
                                              columns, COUNT_OF(columns));
    for (const struct row *row = rows; row < rows + count; row++) {
        const struct place *place = &places->places[row->index];
        table_number(table, row->index);
        table_classes(table, &place->figures);
        for (size_t value = 0; value < VALUE_COUNT; value++) {
            bool is_known = value < MEAN_LIFE
                                ? metrics[value] != METRIC_PEAK_BYTES || !model->from_statistics
                                : place->lives.blocks > 0;
            table_number_if(table, is_known, value_of(place, value));
        }
        table_verdict(table, &place->verdict);
        table_place(table, &place->frame, true);
        table_number(table, place->site_count);
        struct culprit culprit = place_culprit(places, row->index, metric);
        if (output->format == FORMAT_JSON)
            json_culprit(&output->json, "caller_frames", &culprit);
        char *callers = culprit_callers(&culprit, CALLERS_WIDTH);
        table_text(table, callers);
        free(callers);
    }
    table_end(table);
}
