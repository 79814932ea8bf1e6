/* Figures by process image: an exec starts a new one. */
#include "analyzer/views/ranks.h"
#include "analyzer/views/view.h"

#include <stdlib.h>

enum { USUAL_PROCESSES = 25, COMMAND_WIDTH = 48 };

static void add_end(struct table *table, const struct model_process *process)
{
    static const char *const names[] = {[EXP_END_UNKNOWN] = "unknown",
                                        [EXP_END_EXIT] = "exit",
                                        [EXP_END_EXEC] = "exec",
                                        [EXP_END_SIGNAL] = "signal"};
    table_text(table, process->is_detached ? "detached"
                      : process->running   ? "running"
                                           : names[process->end]);
    if ((process->end == EXP_END_EXIT || process->end == EXP_END_SIGNAL) &&
        process->end_status >= 0)
        table_number(table, (uint64_t)process->end_status);
    else
        table_text(table, NULL);
}

static void add_row(const struct report *report, struct table *table, const struct row *row)
{
    const struct model_process *process = &report->found->model->processes[row->index];
    const struct model_experiment *experiment =
        &report->found->model->experiments[process->experiment];
    table_text(table, experiment->path);
    if (experiment->rank == EXP_NO_RANK)
        table_text(table, NULL);
    else
        table_number(table, (uint64_t)experiment->rank);
    table_number(table, process->pid);
    table_number(table, process->parent_pid);
    table_number(table, process->levels[report->found->kind].peak);
    /* Statistics tell which process raised the peak of all, but not what each had then. */
    const struct model *model = report->found->model;
    table_known_figures(table, &row->figures, !model->from_statistics || model->process_count == 1);
    table_number(table, process->start_time);
    table_number(table, process->end_time);
    add_end(table, process);
    table_text(table, process->lineage);
    char *command = text_shortened(
        process->command, report->output->format == FORMAT_TEXT ? COMMAND_WIDTH : SIZE_MAX);
    table_text(table, command);
    free(command);
}

/* By their own peaks, unless the user chose an order. */
static struct row *sorted_rows(const struct report *report, size_t *count)
{
    const struct model *model = report->found->model;
    struct row *sums = mem_zeroed(model->process_count, sizeof *sums);
    struct row *rows = mem_zeroed(model->process_count, sizeof *rows);
    for (size_t i = 0; i < model->thread_count; i++) {
        struct figures figures = model_thread_figures(model, &model->threads[i]);
        if (model->threads[i].kind == report->found->kind)
            figures_add(&sums[model->threads[i].process].figures, &figures);
    }
    for (uint32_t i = 0; i < model->process_count; i++) {
        rows[i] = (struct row){sums[i].figures, i};
        if (report->asked->sort == SORT_DEFAULT)
            rows[i].figures.peak_bytes = model->processes[i].levels[report->found->kind].peak;
    }
    rows_sort(rows, model->process_count, report_sort(report, METRIC_PEAK_BYTES));
    *count = 0;
    for (size_t i = 0; i < model->process_count; i++)
        if (!model->processes[rows[i].index].hidden)
            rows[(*count)++] = (struct row){sums[rows[i].index].figures, rows[i].index};
    free(sums);
    return rows;
}

static bool show_processes(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    const struct model *model = report->found->model;
    bool has_ranks = model->experiments[0].rank != EXP_NO_RANK;
    const struct column columns[] = {
        {"experiment", model->experiment_count > 1 && !has_ranks ? "Experiment" : NULL,
         COLUMN_TEXT},
        {"rank", has_ranks ? "Rank" : NULL, COLUMN_NUMBER},
        {"pid", "Process", COLUMN_NUMBER},
        {"ppid", NULL, COLUMN_NUMBER},
        {"own_peak_bytes", "Own peak", COLUMN_BYTES},
        FIGURE_COLUMNS,
        {"start_time", NULL, COLUMN_DURATION},
        {"end_time", NULL, COLUMN_DURATION},
        {"end", "End", COLUMN_TEXT},
        {"status", "", COLUMN_NUMBER},
        {"lineage", "Lineage", COLUMN_TEXT},
        {"command", "Command", COLUMN_TEXT},
    };
    totals_begin(report->found, report->output);
    size_t count;
    struct row *rows = sorted_rows(report, &count);
    size_t shown = report_limit(report, count, USUAL_PROCESSES);
    struct table *table =
        report_table(report, "processes", "Processes", columns, COUNT_OF(columns));
    for (size_t i = 0; i < shown; i++)
        add_row(report, table, &rows[i]);
    table_end(table);
    report_omitted(report, count - shown, "process", "processes");
    ranks_write_balance(report);
    free(rows);
    return true;
}

ANALYZER_VIEW(processes, .name = "processes", .summary = "figures by process, and how each ended",
              .show = show_processes);
