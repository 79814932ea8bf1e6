/* Figures by the thread that allocated. */
#include "analyzer/views/view.h"

#include <stdlib.h>

enum { USUAL_THREADS = 25 };

static bool show_threads(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    static const struct column columns[] = {
        {"pid", "Process", COLUMN_NUMBER},   {"thread", "Thread", COLUMN_NUMBER}, FIGURE_COLUMNS,
        {"lineage", "Lineage", COLUMN_TEXT}, {"name", "Name", COLUMN_TEXT},
    };
    const struct model *model = report->found->model;
    struct row *rows = mem_zeroed(model->thread_count, sizeof *rows);
    size_t count = 0;
    for (uint32_t i = 0; i < model->thread_count; i++)
        if (model->threads[i].kind == report->found->kind &&
            account_is_used(&model->threads[i].account))
            rows[count++] = (struct row){model_thread_figures(model, &model->threads[i]), i};
    rows_sort(rows, count, report_sort(report, METRIC_BYTES));

    totals_begin(report->found, report->output);
    size_t shown = report_limit(report, count, USUAL_THREADS);
    struct table *table =
        report_table(report, "threads", "Threads, with the blocks that they allocated", columns,
                     COUNT_OF(columns));
    for (size_t i = 0; i < shown; i++) {
        const struct model_thread *thread = &model->threads[rows[i].index];
        table_number(table, model->processes[thread->process].pid);
        table_number(table, thread->id);
        table_figures(table, &rows[i].figures);
        table_text(table, model->processes[thread->process].lineage);
        table_text(table, thread->name);
    }
    table_end(table);
    report_omitted(report, count - shown, "thread", "threads");
    free(rows);
    return true;
}

ANALYZER_VIEW(threads, .name = "threads", .summary = "figures by thread", .show = show_threads);
