/* `analyzer check`: a gate for CI. It holds the totals to limits, and names the places at fault. */
#include "analyzer/commands/analysis.h"
#include "analyzer/commands/last_processes.h"
#include "analyzer/output/culprit.h"
#include "analyzer/output/frames.h"
#include "analyzer/query/callers.h"
#include "analyzer/query/caveats.h"
#include "analyzer/query/growing.h"
#include "analyzer/query/lost.h"
#include "analyzer/query/wrong_frees.h"
#include "experiments/base/quantity.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_PLACES = 5, COMMAND_WIDTH = 70 };

/* These are no figures of a site. */
#define WRONG_FREES METRIC_COUNT
#define GROWING (METRIC_COUNT + 1)
#define RESIDENT (METRIC_COUNT + 2)

static const struct gauge {
    const char *option, *title, *example;
    enum metric metric;
} gauges[] = {
    {"max-peak", "peak", "a size such as 200M", METRIC_PEAK_BYTES},
    {"max-leaked", "leaked", "a size such as 0 or 4K", METRIC_LEAKED_BYTES},
    {"max-allocs", "allocations", "a number", METRIC_ALLOCS},
    {"max-lost", "lost", "a size such as 0 or 4K", METRIC_LOST_BYTES},
    {"max-errors", "wrong frees", "a number", WRONG_FREES},
    {"max-growing", "at growing places", "a size such as 0 or 1M", GROWING},
    {"max-resident", "resident", "a size such as 500M", RESIDENT},
};

static bool is_count(const struct gauge *gauge)
{
    return gauge->metric == WRONG_FREES || metric_is_count(gauge->metric);
}

static struct short_text gauge_text(const struct gauge *gauge, uint64_t value)
{
    return is_count(gauge) ? text_count(value) : text_bytes(value);
}

static const char *gauge_name(const struct gauge *gauge)
{
    return gauge->metric == WRONG_FREES ? "wrong_frees"
           : gauge->metric == GROWING   ? "growing_bytes"
           : gauge->metric == RESIDENT  ? "resident_bytes"
                                        : metric_name(gauge->metric);
}

static uint64_t gauge_value(const struct gauge *gauge, struct findings *found)
{
    return gauge->metric == WRONG_FREES ? model_wrong_frees(found->model)
           : gauge->metric == GROWING   ? growing_bytes(found)
           : gauge->metric == RESIDENT  ? model_highest_resident(found->model)
                                        : found->totals.of[gauge->metric];
}

struct limit {
    const struct gauge *gauge;
    const char *text; /* as the user wrote it */
    bool is_growth;
    uint64_t amount;
    long double percent;
    uint64_t most, value; /* after the replay */
    bool is_known;
};

struct gate {
    struct analysis analysis;
    struct string_list limit_texts[COUNT_OF(gauges)], allowed;
    const char *baseline;
    struct limit *limits;
    size_t limit_count;
    struct comparison comparison; /* if there is a baseline */
};

static bool parse_limit(struct limit *limit)
{
    const char *text = limit->text + (limit->text[0] == '+');
    size_t digits = strspn(text, "0123456789.");
    limit->is_growth = text != limit->text;
    if (digits && strcmp(text + digits, "%") == 0) {
        char *end;
        limit->is_growth = true;
        limit->percent = strtold(text, &end);
        return end == text + digits;
    }
    return (is_count(limit->gauge) ? quantity_parse_count : quantity_parse_size)(text,
                                                                                 &limit->amount);
}

static bool parse_limits(struct gate *gate, struct exp_error *error)
{
    bool any_growth = false;
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        for (size_t j = 0; j < gate->limit_texts[i].count; j++) {
            struct limit *limit = MEM_APPEND(gate->limits, gate->limit_count);
            *limit = (struct limit){.gauge = &gauges[i], .text = gate->limit_texts[i].items[j]};
            if (!parse_limit(limit))
                return exp_fail(error, "--%s needs %s, or a growth such as +10%%, not '%s'",
                                gauges[i].option, gauges[i].example, limit->text);
            if (limit->is_growth && !gate->baseline)
                return exp_fail(error, "--%s %s is a growth, and needs --baseline",
                                gauges[i].option, limit->text);
            any_growth |= limit->is_growth;
        }
    }
    if (!gate->limit_count)
        return exp_fail(
            error, "check needs --max-peak, --max-leaked, --max-allocs, --max-lost, --max-growing, "
                   "--max-resident or --max-errors");
    if (gate->baseline && !any_growth)
        return exp_fail(error, "--baseline needs a limit that is a growth, such as +10%% or +0");
    return gate->analysis.paths.count ||
           exp_fail(error, "no experiment given; see analyzer check --help");
}

/* Adds the warnings that bear on this gauge alone. */
static bool can_measure(const struct gauge *gauge, struct findings *found)
{
    if (gauge->metric == WRONG_FREES)
        warn_of_unjudged_frees(found->model);
    if (gauge->metric == GROWING)
        warn_of_missing_history(found);
    if (gauge->metric == RESIDENT && !model_highest_resident(found->model)) {
        warn_of_missing_readings(found->model, true);
        return false;
    }
    if (gauge->metric >= METRIC_COUNT || !metric_is_class(gauge->metric))
        return true;
    warn_of_classes(found);
    note_losses(found);
    return found->totals.has_classes;
}

static void measure(struct gate *gate, struct limit *limit)
{
    struct findings *baseline = &gate->analysis.baseline;
    limit->is_known = can_measure(limit->gauge, &gate->analysis.found);
    limit->is_known &= !limit->is_growth || can_measure(limit->gauge, baseline);
    uint64_t base = limit->is_growth ? gauge_value(limit->gauge, baseline) : 0;
    long double most = (long double)base + limit->amount + base * limit->percent / 100;
    limit->most = most < 0x1p64L ? (uint64_t)most : UINT64_MAX;
    limit->value = limit->is_known ? gauge_value(limit->gauge, &gate->analysis.found) : 0;
    if (limit->gauge->metric == GROWING && limit->value <= limit->most)
        warn_of_missing_collections(&gate->analysis.found, limit->most - limit->value);
}

static bool is_refused(const struct gate *gate, const struct model_warning *warning)
{
    for (size_t i = 0; i < gate->allowed.count; i++)
        if (strcmp(gate->allowed.items[i], warning->code) == 0)
            return false;
    return warning->incomplete || !strcmp(warning->code, "no_match") ||
           !strcmp(warning->code, "past_end");
}

static bool shows_growth(const struct limit *limit)
{
    return limit->is_growth && limit->gauge->metric < METRIC_COUNT;
}

static void add_fault(struct table *table, const struct limit *limit,
                      const struct source_frame *place, const struct culprit *culprit)
{
    table_text(table, gauge_name(limit->gauge));
    table_text(table, limit->text);
    if (shows_growth(limit))
        table_signed(table, (int64_t)culprit->whole);
    else
        table_number(table, culprit->whole);
    table_place(table, place, true);
    table_culprit(table, culprit);
}

static void add_grown_places(struct table *table, struct gate *gate, const struct limit *limit)
{
    enum metric metric = limit->gauge->metric;
    size_t room = report_limit(&gate->analysis.report, SIZE_MAX, USUAL_PLACES);
    size_t count = gate->comparison.place_count;
    struct row *rows = changes_ranked(gate->comparison.places, &count, metric);
    for (size_t i = 0; room && i < count; i++) {
        if (change_of(&gate->comparison.places[rows[i].index], metric) <= 0)
            continue;
        struct culprit culprit = change_culprit(&gate->comparison, rows[i].index, metric);
        struct source_frame place = frame_at(culprit.place);
        add_fault(table, limit, &place, &culprit);
        room--;
    }
    free(rows);
}

static void add_largest_places(struct table *table, struct gate *gate, const struct limit *limit)
{
    enum metric metric = limit->gauge->metric;
    struct place_table places = {.found = &gate->analysis.found, .losses = LOST_BY_STRUCTURE};
    place_table_update(&places);
    struct row *rows = places_ranked(&places, metric);
    size_t count = rows_above_zero(rows, places.count, metric);
    for (size_t i = 0; i < report_limit(&gate->analysis.report, count, USUAL_PLACES); i++) {
        struct culprit culprit = place_culprit(&places, rows[i].index, metric);
        add_fault(table, limit, &places.places[rows[i].index].frame, &culprit);
    }
    free(rows);
    place_table_deinit(&places);
}

static void add_wrong_frees(struct table *table, struct gate *gate, const struct limit *limit)
{
    struct findings *found = &gate->analysis.found;
    struct wrong_free *ranked = wrong_frees_ranked(found->model);
    size_t shown =
        report_limit(&gate->analysis.report, found->model->wrong_free_count, USUAL_PLACES);
    for (size_t i = 0; i < shown; i++) {
        struct culprit culprit = wrong_free_culprit(found, &ranked[i]);
        struct source_frame place = frame_at(culprit.place);
        add_fault(table, limit, &place, &culprit);
    }
    free(ranked);
}

static void add_growing_places(struct table *table, struct gate *gate, const struct limit *limit)
{
    struct place_table places = {.found = &gate->analysis.found};
    place_table_update(&places);
    size_t count;
    struct row *rows = growing_places(&places, &count);
    for (size_t i = 0; i < report_limit(&gate->analysis.report, count, USUAL_PLACES); i++) {
        struct culprit culprit = place_leak_culprit(&places, rows[i].index);
        culprit.whole = rows[i].figures.kept_bytes;
        add_fault(table, limit, &places.places[rows[i].index].frame, &culprit);
    }
    free(rows);
    place_table_deinit(&places);
}

static void add_faults(struct table *table, struct gate *gate, const struct limit *limit)
{
    if (limit->gauge->metric == WRONG_FREES)
        add_wrong_frees(table, gate, limit);
    else if (limit->gauge->metric == GROWING)
        add_growing_places(table, gate, limit);
    else if (limit->gauge->metric != RESIDENT)
        (limit->is_growth ? add_grown_places : add_largest_places)(table, gate, limit);
}

/* A resident size has no places, so the processes that exceed it stand in. */
static void write_large_processes(struct gate *gate, uint64_t most)
{
    static const struct column columns[] = {{"resident_bytes", "Resident", COLUMN_BYTES},
                                            {"pid", "Process", COLUMN_NUMBER},
                                            {"command", "Command", COLUMN_TEXT}};
    const struct report *report = &gate->analysis.report;
    const struct model *model = report->found->model;
    struct row *rows = mem_zeroed(model->process_count, sizeof *rows);
    size_t count = 0;
    for (uint32_t i = 0; i < model->process_count; i++)
        if (model->processes[i].highest_resident > most)
            rows[count++] = (struct row){{.bytes = model->processes[i].highest_resident}, i};
    rows_sort(rows, count, METRIC_BYTES);
    struct table *table =
        table_begin(report->output, "processes", NULL, columns, COUNT_OF(columns));
    for (size_t i = 0; i < report_limit(report, count, USUAL_PLACES); i++) {
        const struct model_process *process = &model->processes[rows[i].index];
        char *command = text_shortened(
            process->command, report->output->format == FORMAT_TEXT ? COMMAND_WIDTH : SIZE_MAX);
        table_number(table, process->highest_resident);
        table_number(table, process->pid);
        table_text(table, command);
        free(command);
    }
    table_end(table);
    free(rows);
}

#define FAULT_COLUMNS(title, type)                                                       \
    {"metric", NULL, COLUMN_TEXT}, {"limit", NULL, COLUMN_TEXT}, {"value", title, type}, \
        PLACE_COLUMNS

static void print_limit(struct gate *gate, const struct limit *limit)
{
    const struct report *report = &gate->analysis.report;
    FILE *file = report->output->file;
    const struct gauge *gauge = limit->gauge;
    if (!limit->is_known) {
        fprintf(file, "?    %s: not known\n", gauge->title);
        report->output->has_section = true;
        return;
    }
    bool failed = limit->value > limit->most;
    fprintf(file, "%s %s: %s, ", failed ? "FAIL" : "ok  ", limit->gauge->title,
            gauge_text(gauge, limit->value).text);
    if (failed)
        fprintf(file, "%s over", gauge_text(gauge, limit->value - limit->most).text);
    fprintf(file, "%s the limit of %s", failed ? "" : "within",
            gauge_text(gauge, limit->most).text);
    if (limit->is_growth)
        fprintf(file, " (the baseline's %s +%s)",
                gauge_text(gauge, gauge_value(gauge, &gate->analysis.baseline)).text,
                limit->text + (limit->text[0] == '+'));
    fputc('\n', file);
    report->output->has_section = false;
    if (failed && gauge->metric == RESIDENT) {
        write_large_processes(gate, limit->most);
    } else if (failed) {
        const struct column columns[] = {
            FAULT_COLUMNS(gauge->metric == WRONG_FREES ? "Frees"
                          : gauge->metric == GROWING   ? "Growing"
                          : limit->is_growth           ? "Growth"
                                                       : metric_title(report->found, gauge->metric),
                          is_count(gauge) ? COLUMN_COUNT : COLUMN_BYTES),
            CULPRIT_COLUMN};
        struct table *table = table_begin(report->output, NULL, NULL, columns, COUNT_OF(columns));
        add_faults(table, gate, limit);
        table_end(table);
    }
    report->output->has_section = true;
}

static void write_tables(struct gate *gate)
{
    static const struct column limit_columns[] = {{"metric", NULL, COLUMN_TEXT},
                                                  {"limit", NULL, COLUMN_TEXT},
                                                  {"most", NULL, COLUMN_NUMBER},
                                                  {"value", NULL, COLUMN_NUMBER},
                                                  {"result", NULL, COLUMN_TEXT}};
    static const struct column fault_columns[] = {FAULT_COLUMNS(NULL, COLUMN_NUMBER)};
    struct output *output = &gate->analysis.output;
    const struct limit *end = gate->limits + gate->limit_count;
    struct table *table =
        table_begin(output, "limits", NULL, limit_columns, COUNT_OF(limit_columns));
    for (const struct limit *limit = gate->limits; limit < end; limit++) {
        table_text(table, gauge_name(limit->gauge));
        table_text(table, limit->text);
        table_number(table, limit->most);
        table_number_if(table, limit->is_known, limit->value);
        table_text(table, !limit->is_known             ? "unknown"
                          : limit->value > limit->most ? "fail"
                                                       : "ok");
    }
    table_end(table);
    table = table_begin(output, "places", NULL, fault_columns, COUNT_OF(fault_columns));
    for (const struct limit *limit = gate->limits; limit < end; limit++)
        if (limit->value > limit->most)
            add_faults(table, gate, limit);
    table_end(table);
    const struct limit *lowest = NULL;
    for (const struct limit *limit = gate->limits; limit < end; limit++)
        if (limit->gauge->metric == RESIDENT && (!lowest || limit->most < lowest->most))
            lowest = limit;
    if (lowest)
        write_large_processes(gate, lowest->is_known ? lowest->most : UINT64_MAX);
}

/* Gives whether there are any. */
static bool write_refusals(struct gate *gate)
{
    struct output *output = &gate->analysis.output;
    const struct model *model = gate->analysis.found.model;
    struct string_set codes = {0};
    for (size_t i = 0; i < model->warning_count; i++)
        if (is_refused(gate, &model->warnings[i]))
            string_set_add(&codes, model->warnings[i].code);
    if (output->format == FORMAT_JSON)
        json_begin_array(&output->json, "refused");
    for (size_t i = 0; i < codes.list.count; i++) {
        const char *code = codes.list.items[i];
        char *line = mem_format("FAIL the recording is incomplete; --allow %s accepts that", code);
        if (output->format == FORMAT_JSON) {
            json_string(&output->json, NULL, code);
        } else if (output->format == FORMAT_CSV) {
            command_warn("%s", line);
        } else {
            text_print(output->file, line);
            fputc('\n', output->file);
        }
        free(line);
    }
    if (output->format == FORMAT_JSON)
        json_end_array(&output->json);
    bool any = codes.list.count;
    string_set_clear(&codes);
    return any;
}

static enum command_status judge(struct gate *gate)
{
    const struct report *report = &gate->analysis.report;
    struct findings *baseline = gate->baseline ? &gate->analysis.baseline : NULL;
    warn_of_easy_pass(report->found->model, report->found->kind);
    warn_of_exit_status(report->found->model, baseline ? baseline->model : NULL);
    for (size_t i = 0; i < gate->limit_count; i++)
        measure(gate, &gate->limits[i]);
    if (baseline) {
        warn_of_easy_pass(baseline->model, baseline->kind);
        gate->comparison = analysis_compare(&gate->analysis);
    }
    analysis_begin_output(&gate->analysis);
    totals_begin(report->found, report->output);
    bool passed = true;
    for (size_t i = 0; i < gate->limit_count; i++) {
        passed &= gate->limits[i].value <= gate->limits[i].most;
        if (report->output->format == FORMAT_TEXT)
            print_limit(gate, &gate->limits[i]);
    }
    if (report->output->format != FORMAT_TEXT)
        write_tables(gate);
    passed &= !write_refusals(gate);
    if (report->output->format == FORMAT_JSON)
        json_bool(&report->output->json, "passed", passed);
    analysis_end_output(&gate->analysis, true);
    return passed ? STATUS_DONE : STATUS_CHECK_FAILED;
}

static enum command_status run_check(char **arguments, struct exp_error *error)
{
    struct gate gate = {0};
    struct analysis *analysis = &gate.analysis;
    analysis_init(analysis);
    const struct command_option options[] = {
        {gauges[0].option, "SIZE", "the highest peak that passes", NULL, &gate.limit_texts[0]},
        {gauges[1].option, "SIZE", "the most leaked bytes that pass", NULL, &gate.limit_texts[1]},
        {gauges[2].option, "N", "the most allocations that pass", NULL, &gate.limit_texts[2]},
        {gauges[3].option, "SIZE", "the most lost bytes that pass", NULL, &gate.limit_texts[3]},
        {gauges[4].option, "N", "the most wrong frees that pass", NULL, &gate.limit_texts[4]},
        {gauges[5].option, "SIZE", "the most bytes at growing places that pass", NULL,
         &gate.limit_texts[5]},
        {gauges[6].option, "SIZE", "the highest resident size of a process that passes", NULL,
         &gate.limit_texts[6]},
        {"baseline", "EXPERIMENT", "the run that limits such as +10% or +1M are relative to",
         &gate.baseline, NULL},
        {"allow", "CODE", "pass a recording in spite of this warning", NULL, &gate.allowed},
        OUTPUT_OPTIONS(analysis),
        ANALYSIS_OPTIONS(analysis),
        {0},
    };
    bool ready = command_parse(arguments, options, &analysis->paths, error) &&
                 parse_limits(&gate, error) && analysis_prepare(analysis, error);
    for (size_t i = 0; ready && i < gate.limit_count; i++)
        analysis->found.model->judges_every_free |= gate.limits[i].gauge->metric == WRONG_FREES;
    if (ready)
        last_processes_await(&analysis->paths, gate.baseline);
    ready = ready && (!gate.baseline || analysis_replay_baseline(analysis, gate.baseline, error)) &&
            analysis_replay(analysis, error);
    enum command_status status = ready ? judge(&gate) : STATUS_ERROR;
    comparison_deinit(&gate.comparison);
    for (size_t i = 0; i < COUNT_OF(gauges); i++)
        string_list_clear(&gate.limit_texts[i]);
    string_list_clear(&gate.allowed);
    free(gate.limits);
    analysis_deinit(analysis);
    return status;
}

ANALYZER_VERB(check, .name = "check", .usage = "[OPTION...] EXPERIMENT...",
              .summary = "fail if the peak, resident size, leaks, growth or counts exceed a limit",
              .run = run_check);
