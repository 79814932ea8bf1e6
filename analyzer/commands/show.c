#include "analyzer/commands/show.h"

#include "analyzer/model/replay.h"
#include "analyzer/model/warnings.h"
#include "analyzer/support/suggest.h"
#include "analyzer/support/text.h"
#include "analyzer/views/report.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { USUAL_FRAMES = 12, WARNINGS_UNDER_A_VIEW = 6 };

struct chosen_view {
    const struct view *view;
    void *state;
};

struct request {
    struct report report;
    struct chosen_view *views;
    size_t view_count;
    struct string_list paths;
    bool kind_chosen;
};

static const struct view *find_view(const char *name)
{
    for (REGISTRY_ENTRIES(analyzer_views, view))
        if (strcmp((*view)->name, name) == 0)
            return *view;
    return NULL;
}

static void choose_view(struct request *request, const struct view *view)
{
    for (size_t i = 0; i < request->view_count; i++)
        if (request->views[i].view == view)
            return;
    MEM_APPEND(request->views, request->view_count)->view = view;
}

/* A word that is neither a view nor a file was probably meant as a view or a verb. */
static bool check_path(const char *word, bool is_last, struct exp_error *error)
{
    if (strpbrk(word, "/.") || access(word, F_OK) == 0)
        return true;
    struct suggestion suggestion = {.typed = word};
    for (REGISTRY_ENTRIES(analyzer_views, view))
        suggestion_consider(&suggestion, (*view)->name);
    for (REGISTRY_ENTRIES(analyzer_verbs, verb))
        suggestion_consider(&suggestion, (*verb)->name);
    if (suggestion.best && strcmp(suggestion.best, word) == 0)
        return exp_fail(error, "the verb '%s' must come first", word);
    if (!suggestion.best && is_last)
        return true;
    suggestion_fail(&suggestion, "view", "", error);
    return false;
}

static bool sort_operands(struct request *request, const struct string_list *operands,
                          struct exp_error *error)
{
    for (size_t i = 0; i < operands->count; i++) {
        const struct view *view = find_view(operands->items[i]);
        if (view)
            choose_view(request, view);
        else if (check_path(operands->items[i], i + 1 == operands->count, error))
            string_list_add(&request->paths, operands->items[i]);
        else
            return false;
    }
    if (!request->view_count)
        choose_view(request, find_view("summary"));
    return request->paths.count || exp_fail(error, "no experiment given; see analyzer --help");
}

static bool parse_choice(const char *what, const char *word, const char *const *choices,
                         size_t count, unsigned *choice, struct exp_error *error)
{
    struct suggestion suggestion = {.typed = word};
    for (*choice = 0; *choice < count; ++*choice) {
        if (strcmp(choices[*choice], word) == 0)
            return true;
        suggestion_consider(&suggestion, choices[*choice]);
    }
    suggestion_fail(&suggestion, what, "", error);
    return false;
}

static bool parse_count(const char *option, const char *text, uint64_t *count,
                        struct exp_error *error)
{
    return !text || text_parse_count(text, count) ||
           exp_fail(error, "--%s needs a number (0 for all), not '%s'", option, text);
}

static bool parse_request(struct request *request, char **arguments, struct exp_error *error)
{
    static const char *const formats[] = {
        [FORMAT_TEXT] = "text", [FORMAT_CSV] = "csv", [FORMAT_JSON] = "json"};
    struct report *report = &request->report;
    const char *format = "text", *kind = NULL, *limit = NULL, *sort = NULL, *frames = NULL;
    const struct command_option own_options[] = {
        {"format", "FORMAT", "text (default), csv or json", &format, NULL},
        {"limit", "N", "rows to show; 0 for all", &limit, NULL},
        {"sort", "METRIC", "peak_bytes, leaked_bytes, leaked_blocks, bytes or allocs", &sort, NULL},
        {"kind", "KIND", "malloc (default), mmap, java, pool or carrier", &kind, NULL},
        {"frames", "N", "frames to show of a stack in text; 0 for all", &frames, NULL},
        {"alloc-fn", "PATTERN", "also fold these functions into their callers", NULL,
         &report->folding.wrappers},
        {"no-alloc-fn", "PATTERN", "never fold these functions", NULL,
         &report->folding.not_wrappers},
    };
    struct string_list operands = {0};
    struct command_option *options = NULL;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(own_options); i++)
        *MEM_APPEND(options, count) = own_options[i];
    /* gprofng spells views as options. */
    for (REGISTRY_ENTRIES(analyzer_views, view))
        *MEM_APPEND(options, count) =
            (struct command_option){.name = (*view)->name, .values = &operands};
    (void)MEM_APPEND(options, count);

    unsigned format_choice = 0, kind_choice = EXP_KIND_MALLOC;
    bool parsed =
        command_parse(arguments, options, &operands, error) &&
        parse_choice("format", format, formats, COUNT_OF(formats), &format_choice, error) &&
        (!kind || parse_choice("kind", kind, kind_names, EXP_KIND_COUNT, &kind_choice, error)) &&
        parse_count("limit", limit, &report->limit, error) &&
        parse_count("frames", frames, &report->frame_limit, error) &&
        (!sort || metric_parse(sort, &report->sort, error)) &&
        sort_operands(request, &operands, error);
    report->output.format = format_choice;
    report->kind = kind_choice;
    request->kind_chosen = kind != NULL;
    report->sort_exclusive = sort && strncmp(sort, "e.", 2) == 0;
    string_list_clear(&operands);
    free(options);
    return parsed;
}

static void json_warnings(struct json *json, const struct model *model)
{
    json_begin_array(json, "warnings");
    for (size_t i = 0; i < model->warning_count; i++)
        json_string(json, NULL, model->warnings[i].text);
    json_end_array(json);
    json_begin_array(json, "warning_codes");
    for (size_t i = 0; i < model->warning_count; i++)
        json_string(json, NULL, model->warnings[i].code);
    json_end_array(json);
}

/* What is missing comes before what is only worth saying. */
static void print_warnings(struct report *report, size_t limit)
{
    const struct model *model = report->model;
    FILE *file = report->output.file;
    if (model->warning_count)
        output_section(&report->output, NULL);
    size_t shown = 0;
    for (size_t i = 0; i < 2 * model->warning_count && shown < limit; i++) {
        const struct model_warning *warning = &model->warnings[i % model->warning_count];
        if (warning->incomplete != (i < model->warning_count))
            continue;
        fputs("Warning: ", file);
        text_print(file, warning->text);
        fputc('\n', file);
        shown++;
    }
    if (shown < model->warning_count)
        fprintf(file, "... and %zu more warnings (--limit 0 shows all)\n",
                model->warning_count - shown);
}

static void write_warnings(struct request *request)
{
    struct report *report = &request->report;
    warn_of_symbols(report->model);
    bool all = report->limit == 0 || request->views[0].view->skips_replay;
    if (report->output.format == FORMAT_JSON)
        json_warnings(&report->output.json, report->model);
    else if (report->output.format == FORMAT_TEXT)
        print_warnings(report, all ? SIZE_MAX : WARNINGS_UNDER_A_VIEW);
    else
        for (size_t i = 0; i < report->model->warning_count; i++)
            command_warn("%s", report->model->warnings[i].text);
}

/* In JSON one view's members are the document's; several views each get a member of `views`. */
static bool show_views(struct request *request, struct exp_error *error)
{
    struct json *json = &request->report.output.json;
    bool is_json = request->report.output.format == FORMAT_JSON;
    bool nested = is_json && request->view_count > 1;
    if (is_json) {
        json_begin_object(json, NULL);
        json_unsigned(json, "schema", 1);
    }
    if (nested)
        json_begin_object(json, "views");
    for (size_t i = 0; i < request->view_count; i++) {
        const struct chosen_view *chosen = &request->views[i];
        if (nested)
            json_begin_object(json, chosen->view->name);
        if (!chosen->view->show(&request->report, chosen->state, error))
            return false;
        if (nested)
            json_end_object(json);
    }
    if (nested)
        json_end_object(json);
    write_warnings(request);
    if (is_json)
        json_end_object(json);
    return true;
}

static bool serve_request(struct request *request, struct exp_error *error)
{
    struct report *report = &request->report;
    bool needs_packets = false;
    for (size_t i = 0; i < request->view_count; i++) {
        struct chosen_view *chosen = &request->views[i];
        needs_packets |= !chosen->view->skips_replay;
        if (chosen->view->prepare)
            chosen->state = chosen->view->prepare(report);
    }
    if (!replay_paths(report->model, &request->paths, needs_packets, error))
        return false;
    const struct view *first = request->views[0].view;
    if (!request->kind_chosen && request->view_count == 1 && first->default_kind)
        report->kind = first->default_kind(report->model);
    report->totals = model_totals(report->model, report->kind);
    if (needs_packets)
        warn_of_kind(report->model, report->kind);
    return show_views(request, error);
}

static enum command_status run_show(char **arguments, struct exp_error *error)
{
    struct model *model = model_create();
    struct request request = {.report = {
                                  .model = model,
                                  .output = {.file = stdout, .json = {.file = stdout}},
                                  .folding = {.tree = &model->tree},
                                  .limit = LIMIT_DEFAULT,
                                  .frame_limit = USUAL_FRAMES,
                                  .sort = METRIC_COUNT,
                              }};
    bool done = parse_request(&request, arguments, error) && serve_request(&request, error);
    for (size_t i = 0; i < request.view_count; i++)
        if (request.views[i].state && request.views[i].view->release)
            request.views[i].view->release(request.views[i].state);
    free(request.views);
    string_list_clear(&request.paths);
    folding_deinit(&request.report.folding);
    model_destroy(model);
    return done ? STATUS_DONE : STATUS_ERROR;
}

const struct command show_command = {
    .name = "",
    .usage = "[VIEW...] [OPTION...] EXPERIMENT...",
    .summary = "show who allocated, what made the peak and what leaked",
    .run = run_show,
};
