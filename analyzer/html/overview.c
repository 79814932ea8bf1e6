#include "analyzer/html/overview.h"

#include "analyzer/html/part.h"
#include "analyzer/output/attached.h"

#include <stdlib.h>

enum {
    MOST_POINTS = 1024,
    MOST_MARKERS = 1000,
    MOST_SCOPES = 200,
    LONGEST_COMMAND = 300,
    LONGEST_WARNING = 2000,
};

static void json_shortened(struct json *json, const char *key, const char *text, size_t length)
{
    char *shortened = text_shortened(text, length);
    json_string(json, key, shortened);
    free(shortened);
}

/* The program is the last image of the first process, whatever launched it. */
static const char *program_of(const struct model *model)
{
    const char *command = model->experiments[0].path;
    for (size_t i = 0; i < model->process_count; i++)
        if (!model->processes[i].experiment && model->processes[i].pid == model->processes[0].pid &&
            model->processes[i].command[0])
            command = model->processes[i].command;
    return command;
}

static void write_heading(const struct page *page, struct json *json)
{
    const struct findings *found = page->found;
    const struct model *model = found->model;
    size_t processes = 0;
    for (size_t i = 0; i < model->process_count; i++)
        processes += !model->processes[i].hidden;
    json_shortened(json, "program", program_of(model), LONGEST_COMMAND);
    json_unsigned(json, "experiment_count", model->experiment_count);
    json_unsigned(json, "process_count", processes);
    const struct model_process *killed = model_killed_program(model, 0);
    if (killed)
        json_signed(json, "signal", killed->end_status);
    json_string(json, "attached_until", attachment_end_text(model_attachment(model)));
    json_bool(json, "served", page->options.is_served);
    json_bool(json, "has_source", page->options.has_source);
    json_bool(json, "from_statistics", model->from_statistics);
    json_bool(json, "has_history", model_has_history(model));
    json_string(json, "unit", kind_unit(found->kind));
    json_string(json, "leak_title",
                model->followed ? "Never freed" : metric_title(found, METRIC_LEAKED_BYTES));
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

static void write_choices(const struct page *whole, struct json *json)
{
    const struct model *model = whole->found->model;
    json_string(json, "first_kind", kind_names[whole->found->kind]);
    json_begin_array(json, "kinds");
    for (enum exp_kind kind = 0; kind < EXP_KIND_COUNT; kind++) {
        if (!page_has_kind(whole, kind))
            continue;
        json_begin_object(json, NULL);
        json_string(json, "name", kind_names[kind]);
        json_unsigned(json, "peak_bytes", model_totals(model, kind).peak_bytes);
        json_end_object(json);
    }
    json_end_array(json);

    size_t count;
    struct page_scope *scopes = page_scopes(whole->found, &count);
    json_unsigned(json, "scope_count", count);
    json_begin_array(json, "scopes");
    for (size_t i = 0; i < MIN(count, MOST_SCOPES); i++) {
        char *title = page_scope_title(model, &scopes[i]);
        json_begin_object(json, NULL);
        json_string(json, "id", scopes[i].id);
        json_string(json, "title", title);
        json_unsigned(json, "bytes", scopes[i].figures.bytes);
        if (scopes[i].type == ONE_EXPERIMENT)
            json_string(json, "path", model->experiments[scopes[i].number].path);
        json_end_object(json);
        free(title);
    }
    json_end_array(json);
    free(scopes);
}

static void write_words(struct json *json, const char *key, const struct string_list *words)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < words->count; i++)
        json_string(json, NULL, words->items[i]);
    json_end_array(json);
}

/* What a command line needs in order to give the same figures. */
static void write_options(const struct page *page, struct json *json)
{
    const struct findings *found = page->found;
    const struct place_rules *rules = found->outline.rules;
    const struct selection *selection = found->model->selection;
    struct string_list words = selection_words(selection);
    if (found->kind != EXP_KIND_MALLOC || model_usual_kind(found->model) != EXP_KIND_MALLOC)
        option_words_add(&words, "--kind", kind_names[found->kind]);
    option_words_add_each(&words, "--mine", &rules->mine);
    option_words_add_each(&words, "--alloc-fn", &rules->wrappers);
    option_words_add_each(&words, "--no-alloc-fn", &rules->not_wrappers);
    option_words_add_each(&words, "--suppressions", &selection->suppression_files);
    write_words(json, "options", &words);
    write_words(json, "paths", page->options.paths);
    string_list_clear(&words);
}

static void write_timeline(const struct findings *found, struct json *json)
{
    size_t count;
    struct timeline_point *points =
        timeline_points(found->timeline, found->kind, MOST_POINTS, &count);
    json_begin_array(json, "timeline");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        json_unsigned(json, "start", points[i].start);
        json_unsigned(json, "end", points[i].end);
        json_unsigned(json, "highest", points[i].highest);
        json_unsigned(json, "resident", points[i].resident);
        json_end_object(json);
    }
    json_end_array(json);
    free(points);
}

static void write_markers(const struct model_experiment *experiment, struct json *json)
{
    size_t count = MIN(experiment->marker_count, MOST_MARKERS);
    json_unsigned(json, "markers_left_out", experiment->marker_count - count);
    json_begin_array(json, "markers");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        json_unsigned(json, "time", experiment->markers[i].time);
        json_shortened(json, "label", experiment->markers[i].label, LONGEST_COMMAND);
        json_end_object(json);
    }
    json_end_array(json);
}

void overview_write(const struct page *page, struct json *json)
{
    const struct findings *found = page->found;
    write_heading(page, json);
    totals_json_so_far(found, json);
    write_warnings(found->model, json);
    write_options(page, json);
    if (page->comparison)
        return;
    write_choices(page->whole, json);
    write_timeline(found, json);
    write_markers(&found->model->experiments[0], json);
}
