#include "analyzer/html/overview.h"

#include "analyzer/output/attached.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MOST_POINTS = 600, MOST_MARKERS = 200, LONGEST_COMMAND = 300, LONGEST_WARNING = 2000 };

void json_shortened(struct json *json, const char *key, const char *text, size_t length)
{
    char *shortened = text_shortened(text, length);
    json_string(json, key, shortened);
    free(shortened);
}

static void json_seconds(struct json *json, const char *key, uint64_t nanoseconds)
{
    json_real(json, key, (double)nanoseconds / 1e9);
}

static void write_heading(const struct findings *found, struct json *json)
{
    const struct model *model = found->model;
    json_string(json, "path", model->experiments[0].path);
    json_unsigned(json, "experiment_count", model->experiment_count);
    const struct model_process *killed = model_killed_program(model, 0);
    if (killed)
        json_signed(json, "signal", killed->end_status);
    json_string(json, "attached_until", attachment_end_text(model_attachment(model)));
    json_unsigned(json, "peak_blocks", found->totals.peak_blocks);
    json_bool(json, "from_statistics", found->model->from_statistics);
    json_bool(json, "has_history", model_has_history(model));
    json_string(json, "leak_title",
                model->followed ? "Never freed" : metric_title(found, METRIC_LEAKED_BYTES));
    char *selection = selection_describe(model->selection);
    json_string(json, "selection", selection);
    free(selection);
    json_begin_object(json, "other_peaks");
    for (enum exp_kind kind = 0; kind < EXP_KIND_COUNT; kind++) {
        uint64_t peak = other_peak(found, kind);
        if (peak > found->totals.peak_bytes / 10)
            json_unsigned(json, kind_names[kind], peak);
    }
    json_end_object(json);
}

static void write_warnings(const struct model *model, struct json *json)
{
    json_begin_array(json, "warnings");
    for (size_t i = 0; i < model->warning_count; i++) {
        json_begin_object(json, NULL);
        json_shortened(json, "text", model->warnings[i].text, LONGEST_WARNING);
        json_string(json, "code", model->warnings[i].code);
        json_bool(json, "is_note", model->warnings[i].is_note);
        json_bool(json, "incomplete", model->warnings[i].incomplete);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_processes(const struct findings *found, struct json *json, size_t most)
{
    const struct model *model = found->model;
    size_t count = 0;
    json_begin_array(json, "processes");
    for (size_t i = 0; i < model->process_count; i++) {
        const struct model_process *process = &model->processes[i];
        if (process->hidden || count++ >= MAX(most, 1))
            continue;
        json_begin_object(json, NULL);
        json_unsigned(json, "pid", process->pid);
        json_shortened(json, "command", process->command, LONGEST_COMMAND);
        json_unsigned(json, "own_peak_bytes", process->levels[found->kind].peak);
        json_seconds(json, "start", process->start_time);
        if (!process->running)
            json_seconds(json, "end", process->end_time);
        if (process->end == EXP_END_SIGNAL)
            json_signed(json, "signal", process->end_status);
        json_end_object(json);
    }
    json_end_array(json);
    json_unsigned(json, "process_count", count);
}

static void write_timeline(const struct findings *found, struct json *json)
{
    size_t count;
    struct timeline_point *points =
        timeline_points(found->timeline, found->kind, MOST_POINTS, &count);
    json_seconds(json, "first_reading", found->slices->first_known);
    json_begin_array(json, "timeline");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        json_seconds(json, "start", points[i].start);
        json_seconds(json, "end", points[i].end);
        json_unsigned(json, "highest", points[i].highest);
        json_unsigned(json, "resident", points[i].resident);
        json_end_object(json);
    }
    json_end_array(json);
    free(points);
}

static void write_markers(const struct model_experiment *experiment, struct json *json)
{
    size_t first = experiment->marker_count - MIN(experiment->marker_count, MOST_MARKERS);
    json_unsigned(json, "markers_left_out", first);
    json_begin_array(json, "markers");
    for (size_t i = first; i < experiment->marker_count; i++) {
        json_begin_object(json, NULL);
        json_seconds(json, "time", experiment->markers[i].time);
        json_shortened(json, "label", experiment->markers[i].label, LONGEST_COMMAND);
        json_end_object(json);
    }
    json_end_array(json);
}

void overview_write(const struct findings *found, struct json *json, size_t most_rows)
{
    const struct model *model = found->model;
    write_heading(found, json);
    totals_json_so_far(found, json);
    write_warnings(model, json);
    write_processes(found, json, most_rows);
    write_timeline(found, json);
    write_markers(&model->experiments[0], json);
}
