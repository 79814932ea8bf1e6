/* The totals, the largest process, and the sizes of what was allocated and leaked. */
#include "analyzer/model/size_accounts.h"
#include "analyzer/views/view.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { USUAL_SIZES = 10, BAR_WIDTH = 24 };

static void *prepare_sizes(const struct report *report)
{
    return size_accounts_create(report->found->model, report->found->kind);
}

static void show_largest_process(const struct report *report)
{
    const struct model_process *largest = NULL;
    for (size_t i = 0; i < report->found->model->process_count; i++) {
        const struct model_process *process = &report->found->model->processes[i];
        if (!largest ||
            process->levels[report->found->kind].peak > largest->levels[report->found->kind].peak)
            largest = process;
    }
    if (!largest)
        return;
    const struct level *level = &largest->levels[report->found->kind];
    struct json *json = &report->output->json;
    if (report->output->format == FORMAT_JSON) {
        json_begin_object(json, "largest_process");
        json_unsigned(json, "pid", largest->pid);
        json_unsigned(json, "own_peak_bytes", level->peak);
        json_real(json, "own_peak_time", (double)level->peak_time / 1e9);
        json_end_object(json);
    } else if (report->output->format == FORMAT_TEXT) {
        fprintf(report->output->file, "  Largest process: pid %u, with %s bytes at %s\n",
                largest->pid, text_count(level->peak).text, text_duration(level->peak_time).text);
    }
}

static void show_extremes(const struct report *report, const char *name,
                          const struct size_range *sizes, uint64_t bytes)
{
    struct json *json = &report->output->json;
    if (sizes->smallest > sizes->largest)
        return;
    if (report->output->format == FORMAT_JSON) {
        json_begin_object(json, name);
        json_unsigned(json, "smallest", sizes->smallest);
        json_unsigned(json, "largest", sizes->largest);
        json_end_object(json);
    } else if (report->output->format == FORMAT_TEXT) {
        fprintf(report->output->file, "  %s bytes %s, in sizes from %s to %s\n",
                text_count(bytes).text, name, text_count(sizes->smallest).text,
                text_count(sizes->largest).text);
    }
}

static void add_bar(struct table *table, uint64_t value, uint64_t total)
{
    char bar[BAR_WIDTH + 1] = "";
    double share = total ? MIN(1, (double)value / (double)total) : 0;
    memset(bar, '#', (size_t)(share * BAR_WIDTH + 0.5));
    table_text(table, bar);
}

static void show_histogram(const struct report *report, const struct size_accounts *accounts)
{
    enum metric metric = report_sort(report, METRIC_BYTES);
    const struct column columns[] = {
        {"min_size", "From", COLUMN_COUNT},
        {"max_size", "To", COLUMN_COUNT},
        FIGURE_COLUMNS,
        {"bar", metric_title(report->found, metric), COLUMN_TEXT},
    };
    bool is_text = report->output->format == FORMAT_TEXT;
    struct table *table =
        report_table(report, "sizes", "By size in bytes", columns, COUNT_OF(columns) - !is_text);
    for (unsigned i = 0; i < SIZE_CLASSES; i++) {
        struct figures figures = size_figures(accounts, &accounts->classes[i]);
        if (!figures.allocs)
            continue;
        uint64_t least = i ? UINT64_C(1) << (i - 1) : 0;
        table_number(table, least);
        table_number(table, i ? least * 2 - 1 : 0);
        table_figures(table, &figures);
        if (is_text)
            add_bar(table, figures.of[metric], report->found->totals.of[metric]);
    }
    table_end(table);
}

static bool show_sizes(const struct report *report, void *state, struct exp_error *error)
{
    (void)error;
    static const struct column columns[] = {{"size", "Size", COLUMN_COUNT}, FIGURE_COLUMNS};
    const struct size_accounts *accounts = state;
    totals_begin(report->found, report->output);
    show_histogram(report, accounts);
    size_t count = accounts->exact_count, shown = report_limit(report, count, USUAL_SIZES);
    struct row *rows = mem_zeroed(count, sizeof *rows);
    for (uint32_t i = 0; i < count; i++)
        rows[i] = (struct row){size_figures(accounts, &accounts->exact[i]), i};
    rows_sort(rows, count, report_sort(report, METRIC_ALLOCS));
    struct table *table =
        report_table(report, "exact_sizes", "Single sizes", columns, COUNT_OF(columns));
    for (size_t i = 0; i < shown; i++) {
        table_number(table, accounts->exact[rows[i].index].size);
        table_figures(table, &rows[i].figures);
    }
    table_end(table);
    report_omitted(report, count - shown, "size", "sizes");
    if (accounts->overflowed)
        model_warn(report->found->model, "many_sizes", false,
                   "of the sizes from %d bytes up, only the first %d to occur are listed singly",
                   EXACT_SIZES, EXACT_SIZES);
    free(rows);
    return true;
}

static bool show_heapstat(const struct report *report, void *state, struct exp_error *error)
{
    (void)error;
    const struct size_accounts *accounts = state;
    if (report->output->format == FORMAT_JSON) {
        totals_json(report->found, &report->output->json);
    } else if (report->output->format == FORMAT_TEXT) {
        output_section(report->output, "Heap statistics");
        totals_print(report->found, report->output);
        output_section(report->output, NULL);
    }
    show_largest_process(report);
    show_extremes(report, "allocated", &accounts->allocated, report->found->totals.bytes);
    show_extremes(report, "leaked", &accounts->leaked, report->found->totals.leaked_bytes);
    show_histogram(report, accounts);
    return true;
}

ANALYZER_VIEW(heapstat, .name = "heapstat", .summary = "the totals, and a histogram of sizes",
              .prepare = prepare_sizes, .show = show_heapstat, .release = size_accounts_destroy);
ANALYZER_VIEW(sizes, .name = "sizes",
              .summary = "a histogram of sizes, and the commonest single sizes",
              .needs_events = true, .prepare = prepare_sizes, .show = show_sizes,
              .release = size_accounts_destroy);
