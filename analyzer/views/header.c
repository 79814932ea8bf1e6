/* What was recorded, where and how; from the logs alone. */
#include "analyzer/output/attached.h"
#include "analyzer/views/view.h"
#include "experiments/read/files.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

/* gprofng's file for the comments given with -C. */
#define NOTES_FILE "notes"

struct fact_table {
    struct table *table;
    const char *experiment;
};

static void add_fact(const struct fact_table *facts, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    table_text(facts->table, facts->experiment);
    table_text(facts->table, name);
    table_text(facts->table, value);
}

static void add_owned_fact(const struct fact_table *facts, const char *name, char *value)
{
    add_fact(facts, name, value);
    free(value);
}

static void add_comments(const struct fact_table *facts, const struct exp_process *first)
{
    enum { LONGEST_NOTES = 1 << 16 };
    char *notes = mem_zeroed(LONGEST_NOTES + 1, 1), *rest;
    int file = exp_open_in(first->directory, NOTES_FILE);
    exp_read_at(file, notes, LONGEST_NOTES, 0);
    exp_close_file(file);
    for (char *line = strtok_r(notes, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        add_fact(facts, "comment", line);
    free(notes);
    size_t position = 0;
    for (const struct exp_element *event;
         (event = exp_log_next_event(first, "comment", &position));)
        add_fact(facts, "comment", event->text);
}

static void add_start(const struct fact_table *facts, time_t seconds)
{
    struct tm date;
    char text[64];
    if (seconds && gmtime_r(&seconds, &date) && strftime(text, sizeof text, "%F %T UTC", &date))
        add_fact(facts, "started", text);
}

static void add_marker(const struct fact_table *facts, const struct model_marker *marker)
{
    add_owned_fact(facts, "marker",
                   mem_format("%.6f s%s%s", (double)marker->time / 1e9, *marker->label ? " " : "",
                              marker->label));
}

static void add_experiment(struct table *table, const struct experiment *experiment,
                           const struct model_experiment *known)
{
    const struct exp_process *first = experiment->processes[0];
    const struct fact_table *facts = &(struct fact_table){table, experiment->path};
    add_fact(facts, "experiment", experiment->path);
    add_fact(facts, "command", first->command);
    add_fact(facts, "directory", exp_log_attribute(first, "process", "cwd"));
    add_fact(facts, "host", exp_log_attribute(first, "system", "hostname"));
    add_start(facts, (time_t)known->unix_time);
    add_fact(facts, "attached", attachment_end_text(known->attachment));
    add_fact(facts, "pid", exp_log_attribute(first, "process", "pid"));
    add_owned_fact(facts, "processes", mem_format("%zu", experiment->process_count));
    add_fact(facts, "source",
             first->format_version ? exp_log_attribute(first, "experiment", "source") : "gprofng");
    add_fact(facts, "format", exp_log_attribute(first, "experiment", "heapledger"));
    add_fact(facts, "parameters", exp_log_attribute(first, "process", "params"));
    for (size_t i = 0; i < first->data_file_count; i++)
        add_fact(facts, "data", first->data_files[i].name);
    add_comments(facts, first);
    for (size_t i = 0; i < known->marker_count; i++)
        add_marker(facts, &known->markers[i]);
}

static bool show_header(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    static const struct column columns[] = {
        {"experiment", NULL, COLUMN_TEXT},
        {"name", "Fact", COLUMN_TEXT},
        {"value", "Value", COLUMN_TEXT},
    };
    struct table *table = table_begin(report->output, "header", NULL, columns, COUNT_OF(columns));
    bool opened = true;
    for (size_t i = 0; opened && i < report->found->model->experiment_count; i++) {
        struct experiment *experiment = exp_open(report->found->model->experiments[i].path, error);
        opened = experiment != NULL;
        if (opened)
            add_experiment(table, experiment, &report->found->model->experiments[i]);
        exp_close(experiment);
    }
    table_end(table);
    return opened;
}

ANALYZER_VIEW(header, .name = "header", .summary = "what was recorded, where and how",
              .skips_replay = true, .show = show_header);
