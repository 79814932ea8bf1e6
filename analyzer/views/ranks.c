/* Each MPI rank's own peak, and how uneven they are. No rank's clock is compared with another's. */
#include "analyzer/views/ranks.h"

#include "analyzer/views/view.h"
#include "experiments/format/ranks.h"

#include <stdlib.h>

#define NO_RANK \
    "there is no MPI rank to show; the view `processes` has processes; " EXP_RANKS_ADVICE

enum { USUAL_RANKS = 25 };

struct balance {
    size_t count;
    uint64_t lowest, highest;
    double mean;
};

static const struct level *level_of(const struct report *report, size_t experiment)
{
    return &report->found->model->experiments[experiment].levels[report->found->kind];
}

/* A row for each rank that has a process to show. */
static struct row *rank_rows(const struct report *report, size_t *count)
{
    const struct model *model = report->found->model;
    struct row *rows = mem_zeroed(model->experiment_count, sizeof *rows);
    bool *has_process = mem_zeroed(model->experiment_count, sizeof *has_process);
    for (size_t i = 0; i < model->process_count; i++)
        has_process[model->processes[i].experiment] |= !model->processes[i].hidden;
    for (size_t i = 0; i < model->thread_count; i++) {
        const struct model_thread *thread = &model->threads[i];
        struct figures figures = model_thread_figures(model, thread);
        if (thread->kind == report->found->kind)
            figures_add(&rows[model->processes[thread->process].experiment].figures, &figures);
    }
    *count = 0;
    for (uint32_t i = 0; i < model->experiment_count; i++) {
        rows[i].figures.peak_bytes = level_of(report, i)->peak;
        if (has_process[i] && model->experiments[i].rank != EXP_NO_RANK)
            rows[(*count)++] = (struct row){rows[i].figures, i};
    }
    free(has_process);
    return rows;
}

static struct balance balance_of(const struct row *rows, size_t count)
{
    struct balance balance = {.count = count, .lowest = UINT64_MAX};
    for (size_t i = 0; i < count; i++) {
        uint64_t peak = rows[i].figures.peak_bytes;
        balance.lowest = peak < balance.lowest ? peak : balance.lowest;
        balance.highest = peak > balance.highest ? peak : balance.highest;
        balance.mean += (double)peak / (double)count;
    }
    return balance;
}

static double share_of_mean(const struct balance *balance, uint64_t peak)
{
    return balance->mean > 0 ? (double)peak / balance->mean : 1;
}

static void show_balance(const struct report *report, const struct balance *balance)
{
    double imbalance = share_of_mean(balance, balance->highest);
    uint64_t mean = balance->mean < 0x1p63 ? (uint64_t)(balance->mean + 0.5) : balance->highest;
    struct json *json = &report->output->json;
    if (report->output->format == FORMAT_JSON) {
        json_unsigned(json, "lowest_peak_bytes", balance->lowest);
        json_unsigned(json, "mean_peak_bytes", mean);
        json_unsigned(json, "highest_peak_bytes", balance->highest);
        json_real(json, "imbalance", imbalance);
    } else if (report->output->format == FORMAT_TEXT) {
        fprintf(report->output->file,
                "  Peaks of %s rank%s: lowest %s, mean %s, highest %s\n"
                "  Imbalance: %.2f (the highest peak over the mean)\n",
                text_count(balance->count).text, text_plural(balance->count),
                text_bytes(balance->lowest).text, text_bytes(mean).text,
                text_bytes(balance->highest).text, imbalance);
    }
}

void ranks_write_balance(const struct report *report)
{
    size_t count;
    struct row *rows = rank_rows(report, &count);
    struct balance balance = balance_of(rows, count);
    if (count)
        show_balance(report, &balance);
    free(rows);
}

static bool show_ranks(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    static const struct column columns[] = {
        {"rank", "Rank", COLUMN_NUMBER},
        FIGURE_COLUMNS,
        {"share_of_mean", "Of mean peak", COLUMN_PERCENT},
        {"peak_time", NULL, COLUMN_DURATION},
        {"experiment", NULL, COLUMN_TEXT},
    };
    size_t count;
    struct row *rows = rank_rows(report, &count);
    /* A JSON document has been begun by now, and must be whole. */
    if (!count && report->output->format != FORMAT_JSON) {
        free(rows);
        return exp_fail(error, NO_RANK);
    }
    if (!count)
        model_warn(report->found->model, "no_ranks", false, NO_RANK);
    struct balance balance = balance_of(rows, count);
    totals_begin(report->found, report->output);
    if (report->output->format == FORMAT_TEXT)
        output_section(report->output, "Ranks");
    if (count)
        show_balance(report, &balance);
    rows_sort(rows, count, report_sort(report, METRIC_PEAK_BYTES));
    size_t shown = report_limit(report, count, USUAL_RANKS);
    struct table *table = report_table(report, "ranks", NULL, columns, COUNT_OF(columns));
    for (const struct row *row = rows; row < rows + shown; row++) {
        const struct model_experiment *experiment = &report->found->model->experiments[row->index];
        table_number(table, (uint64_t)experiment->rank);
        table_figures(table, &row->figures);
        table_real(table, share_of_mean(&balance, row->figures.peak_bytes));
        table_number(table, level_of(report, row->index)->peak_time);
        table_text(table, experiment->path);
    }
    table_end(table);
    report_omitted(report, count - shown, "rank", "ranks");
    free(rows);
    return true;
}

ANALYZER_VIEW(ranks, .name = "ranks", .summary = "each MPI rank's peak, and the imbalance",
              .show = show_ranks);
