#include "analyzer/commands/show.h"

#include "analyzer/commands/analysis.h"
#include "analyzer/replay/replay.h"
#include "experiments/base/suggest.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct request {
    struct analysis analysis;
    struct chosen_view *views;
    size_t view_count;
};

static void choose_view(struct request *request, const struct view *view)
{
    for (size_t i = 0; i < request->view_count; i++)
        if (request->views[i].view == view)
            return;
    enum default_kind *kind = &request->analysis.default_kind;
    *kind = !request->view_count || *kind == view->default_kind ? view->default_kind : SHOWS_MALLOC;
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

static bool looks_like_experiment(const char *word)
{
    struct stat status;
    return fnmatch("*.er", word, 0) == 0 || (stat(word, &status) == 0 && S_ISDIR(status.st_mode));
}

static bool sort_operands(struct request *request, const struct string_list *operands,
                          struct exp_error *error)
{
    const struct view *view = NULL;
    for (size_t i = 0; i < operands->count; i++) {
        bool may_be_subject = view && view->takes_subject && i + 1 < operands->count;
        view = view_find(operands->items[i]);
        if (view)
            choose_view(request, view);
        else if (may_be_subject && !looks_like_experiment(operands->items[i]))
            string_list_add(&request->analysis.asked.subjects, operands->items[i]);
        else if (check_path(operands->items[i], i + 1 == operands->count, error))
            string_list_add(&request->analysis.paths, operands->items[i]);
        else
            return false;
    }
    if (!request->view_count)
        choose_view(request, view_find("summary"));
    return request->analysis.paths.count ||
           exp_fail(error, "no experiment given; see analyzer --help");
}

static bool take_print_mode(struct analysis *analysis, const char *mode, struct exp_error *error)
{
    if (mode && strcmp(mode, ",") != 0 && strcmp(mode, "text") != 0)
        return exp_fail(error, "-printmode takes 'text' or ','; see also --format");
    if (mode)
        analysis->format = mode[0] == ',' ? "csv" : mode;
    return true;
}

/* gprofng's choice of columns. Ours are all shown, and the first of the list sets the order. */
static bool take_metrics(struct question *asked, const char *list, struct exp_error *error)
{
    char *copy = mem_string(list ? list : ""), *rest = copy;
    bool valid = true;
    for (const char *name; valid && (name = strsep(&rest, ":"));) {
        if (!*name || !strcmp(name, "name") || !strcmp(name, "default"))
            continue;
        enum metric metric;
        enum scope scope;
        valid = metric_parse(name, &metric, &scope, error);
        if (valid && asked->sort == SORT_DEFAULT) {
            asked->sort = metric;
            asked->sort_scope = scope;
        }
    }
    free(copy);
    return valid;
}

static bool parse_request(struct request *request, char **arguments, struct exp_error *error)
{
    struct analysis *analysis = &request->analysis;
    const char *bottom_up = NULL, *metrics = NULL, *print_mode = NULL;
    const struct command_option own_options[] = {
        OUTPUT_OPTIONS(analysis),
        SORT_OPTION(analysis),
        {"frames", "N", "frames to show of a stack in text; 0 for all", &analysis->frames, NULL},
        {"bottom-up", NULL, "start calltree at the places", &bottom_up, NULL},
        SOURCE_OPTION(analysis),
        ANALYSIS_OPTIONS(analysis),
        {"metrics", "LIST", NULL, &metrics, NULL},
        {"printmode", "MODE", NULL, &print_mode, NULL},
        {"thread_select", "ID", NULL, NULL, &analysis->selection.threads},
    };
    struct string_list operands = {0};
    struct command_option *options = NULL;
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(own_options); i++)
        *MEM_APPEND(options, count) = own_options[i];
    /* gprofng spells views as options. */
    for (REGISTRY_ENTRIES(analyzer_views, view)) {
        *MEM_APPEND(options, count) =
            (struct command_option){.name = (*view)->name, .values = &operands};
        if ((*view)->alias)
            *MEM_APPEND(options, count) =
                (struct command_option){.name = (*view)->alias, .values = &operands};
    }
    (void)MEM_APPEND(options, count);

    bool parsed = command_parse(arguments, options, &operands, error) &&
                  take_print_mode(analysis, print_mode, error) &&
                  take_metrics(&analysis->asked, metrics, error) &&
                  sort_operands(request, &operands, error) && analysis_prepare(analysis, error);
    analysis->asked.bottom_up = bottom_up != NULL;
    string_list_clear(&operands);
    free(options);
    return parsed;
}

/* In JSON one view's members are the document's; several views each get a member of `views`. */
static bool show_views(struct request *request, struct exp_error *error)
{
    const struct report *report = &request->analysis.report;
    struct json *json = &report->output->json;
    bool nested = report->output->format == FORMAT_JSON && request->view_count > 1;
    analysis_begin_output(&request->analysis);
    if (nested)
        json_begin_object(json, "views");
    for (size_t i = 0; i < request->view_count; i++) {
        const struct chosen_view *chosen = &request->views[i];
        if (nested)
            json_begin_object(json, chosen->view->name);
        if (!view_show(chosen, report, error))
            return false;
        if (nested)
            json_end_object(json);
    }
    if (nested)
        json_end_object(json);
    analysis_end_output(&request->analysis, request->views[0].view->skips_replay);
    return true;
}

static bool serve_request(struct request *request, struct exp_error *error)
{
    const struct report *report = &request->analysis.report;
    bool needs_packets = false;
    for (size_t i = 0; i < request->view_count; i++) {
        struct chosen_view *chosen = &request->views[i];
        needs_packets |= !chosen->view->skips_replay;
        view_prepare(chosen, report);
    }
    char *filters = selection_describe(report->found->model->selection);
    for (size_t i = 0; *filters && i < request->view_count; i++)
        if (request->views[i].view->skips_replay)
            model_warn(report->found->model, "unfiltered", false,
                       "filters and moments do not apply to the view %s",
                       request->views[i].view->name);
    free(filters);
    return (needs_packets
                ? analysis_replay(&request->analysis, error)
                : replay_paths(report->found->model, &request->analysis.paths, false, error)) &&
           show_views(request, error);
}

static enum command_status run_show(char **arguments, struct exp_error *error)
{
    struct request request = {0};
    analysis_init(&request.analysis);
    bool done = parse_request(&request, arguments, error) && serve_request(&request, error);
    for (size_t i = 0; i < request.view_count; i++)
        view_release(&request.views[i]);
    free(request.views);
    analysis_deinit(&request.analysis);
    return done ? STATUS_DONE : STATUS_ERROR;
}

const struct command show_command = {
    .name = "",
    .usage = "[VIEW...] [OPTION...] EXPERIMENT...",
    .summary = "show who allocated, what made the peak and what leaked",
    .run = run_show,
};
