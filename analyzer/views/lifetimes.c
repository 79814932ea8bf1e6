/* How long the blocks of each place lived, and which places grow a block step by step. */
#include "analyzer/output/frames.h"
#include "analyzer/query/places.h"
#include "analyzer/views/view.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define TITLE "Lives of freed blocks, in time and in bytes allocated meanwhile"

enum {
    USUAL_PLACES = 15,
    USUAL_CHAINS = 5,
    LONG_CHAIN = 4, /* reallocs */
};

static void *prepare_lifetimes(const struct report *report)
{
    if (!report->found->ages)
        report->found->ages = ages_create(report->found->model, report->found->kind, false);
    return NULL;
}

static void add_ages(struct table *table, const struct lives *lives, enum measure measure,
                     bool known)
{
    if (!known || lives->blocks == 0) {
        table_text(table, NULL);
        table_text(table, NULL);
        return;
    }
    double mean = lives_mean(lives, measure);
    if (measure == IN_GENERATIONS)
        table_real(table, mean);
    else
        table_number(table, (uint64_t)(mean + 0.5));
    table_number(table, lives->longest[measure]);
}

static void write_lives(const struct report *report, const struct place *places,
                        const struct row *rows, size_t count)
{
    bool aged = ages_have_generations(report->found->ages);
    bool is_traced = !report->found->model->from_statistics;
    const struct column columns[] = {
        {"allocs", "Allocations", COLUMN_COUNT},
        {"bytes", NULL, COLUMN_BYTES},
        {"frees", "Frees", COLUMN_COUNT},
        {"freed_bytes", "Freed", COLUMN_BYTES},
        {"short_lived", is_traced ? "Short" : NULL, COLUMN_PERCENT},
        {"mean_life", "Mean life", COLUMN_DURATION},
        {"longest_life", "Longest", COLUMN_DURATION},
        {"mean_life_bytes", "In bytes", COLUMN_BYTES},
        {"longest_life_bytes", "Longest", COLUMN_BYTES},
        {"mean_life_generations", aged ? "In GCs" : NULL, COLUMN_NUMBER},
        {"longest_life_generations", aged ? "Longest" : NULL, COLUMN_COUNT},
        PLACE_COLUMNS,
    };
    struct table *table = table_begin(report->output, "lifetimes",
                                      is_traced ? TITLE " (short: under 100 allocations)" : TITLE,
                                      columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++) {
        const struct place *place = &places[rows[i].index];
        table_number(table, rows[i].figures.allocs);
        table_number(table, rows[i].figures.bytes);
        table_number(table, rows[i].figures.frees);
        /* Live statistics have the lives of a whole run, which a window may not cover. */
        bool is_known = is_traced || fabs(place->lives.blocks - (double)rows[i].figures.frees) < 1;
        bool has_all = is_known && !place->lives.has_only_times;
        const bool knows[MEASURES] = {
            [IN_TIME] = is_known, [IN_BYTES] = has_all, [IN_GENERATIONS] = has_all && aged};
        if (is_known)
            table_number(table, place->lives.freed_bytes);
        else
            table_text(table, NULL);
        if (is_traced)
            table_real(table,
                       MIN(1, place->lives.short_lived / (double)MAX(rows[i].figures.allocs, 1)));
        else
            table_text(table, NULL);
        for (enum measure measure = 0; measure < MEASURES; measure++)
            add_ages(table, &place->lives, measure, knows[measure]);
        table_place(table, &place->frame, true);
    }
    table_end(table);
}

/* Reuses `rows`. */
static void write_chains(const struct report *report, const struct place *places, struct row *rows,
                         size_t place_count)
{
    static const struct column columns[] = {
        {"reallocs", "Reallocs", COLUMN_COUNT},
        {"moved_bytes", "Moved", COLUMN_BYTES},
        {"longest_chain", "Longest chain", COLUMN_COUNT},
        {"first_size", "From", COLUMN_BYTES},
        {"last_size", "To", COLUMN_BYTES},
        PLACE_COLUMNS,
    };
    size_t count = 0;
    for (uint32_t i = 0; i < place_count; i++)
        if (places[i].lives.longest_chain.steps >= LONG_CHAIN)
            rows[count++] = (struct row){{.allocs = places[i].lives.growths}, i};
    if (!count && report->output->format != FORMAT_JSON)
        return;
    rows_sort(rows, count, METRIC_ALLOCS);
    struct table *table = table_begin(report->output, "realloc_chains",
                                      "Chains of growing reallocs: reserving the size saves them",
                                      columns, COUNT_OF(columns));
    for (size_t i = 0; i < report_limit(report, count, USUAL_CHAINS); i++) {
        const struct place *place = &places[rows[i].index];
        table_number(table, place->lives.growths);
        table_number(table, place->lives.moved_bytes);
        table_number(table, place->lives.longest_chain.steps);
        table_number(table, place->lives.longest_chain.first_size);
        table_number(table, place->lives.longest_chain.last_size);
        table_place(table, &place->frame, true);
    }
    table_end(table);
}

static bool show_lifetimes(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    struct place_table table = {.found = report->found};
    place_table_update(&table);
    enum metric sort = report->asked->sort;
    struct row *rows = places_ranked(&table, sort == SORT_DEFAULT ? METRIC_ALLOCS : sort);
    size_t count = table.count;
    totals_begin(report->found, report->output);
    size_t shown = report_limit(report, count, USUAL_PLACES);
    write_lives(report, table.places, rows, shown);
    report_omitted(report, count - shown, "place", "places");
    if (report->found->model->event_count || !report->found->model->from_statistics)
        write_chains(report, table.places, rows, count);
    place_table_deinit(&table);
    free(rows);
    return true;
}

ANALYZER_VIEW(lifetimes, .name = "lifetimes",
              .summary = "how long each place's blocks live; chains of reallocs",
              .prepare = prepare_lifetimes, .show = show_lifetimes);
