#include "analyzer/serve/routes.h"

#include "analyzer/export/pprof.h"
#include "analyzer/html/document.h"
#include "analyzer/output/totals.h"
#include "analyzer/output/warnings.h"
#include "analyzer/query/caveats.h"
#include "analyzer/serve/block_list.h"
#include "analyzer/serve/metrics.h"
#include "analyzer/serve/place_rows.h"
#include "experiments/base/quantity.h"
#include "experiments/base/suggest.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { USUAL_BLOCKS = 100, USUAL_METRIC_PLACES = 20 };

/* A request, with its parameters as they were written, or NULL. */
struct call {
    struct page *page;
    const struct follower *follower;
    struct output output;
    const char *sort, *order, *limit, *place, *state;
    struct exp_error error;
};

/* Each writes nothing if it fails. */
typedef bool responder(struct call *call);

static bool parse_limit(struct call *call, uint64_t usual, uint64_t *limit)
{
    *limit = usual;
    if (call->limit && !quantity_parse_count(call->limit, limit))
        return exp_fail(&call->error, "limit needs a number (0 for all), not '%s'", call->limit);
    *limit = *limit ? *limit : UINT64_MAX;
    return true;
}

static void begin_table(struct call *call)
{
    if (call->output.format != FORMAT_JSON)
        return;
    json_begin_object(&call->output.json, NULL);
    json_unsigned(&call->output.json, "schema", 1);
    totals_json_so_far(call->page->found, &call->output.json);
}

static void end_table(struct call *call, uint64_t omitted)
{
    if (call->output.format != FORMAT_JSON)
        return;
    struct model *model = call->page->found->model;
    json_unsigned(&call->output.json, "omitted", omitted);
    warn_of_symbols(model);
    json_warnings(&call->output.json, model);
    json_end_object(&call->output.json);
}

static bool respond_places(struct call *call)
{
    struct place_table *places = &call->page->places;
    const char *usual = places->found->model->followed ? "live_bytes" : "leaked_bytes";
    uint64_t limit;
    if (!parse_limit(call, 0, &limit))
        return false;
    place_table_update(places);
    enum metric metric;
    struct row *rows =
        place_rows_sorted(places, call->sort ? call->sort : usual, &metric, &call->error);
    if (!rows)
        return false;
    size_t count = MIN(limit, places->count);
    begin_table(call);
    place_rows_write(places, &call->output, rows, count, metric);
    end_table(call, places->count - count);
    free(rows);
    return true;
}

static bool respond_blocks(struct call *call)
{
    struct place_table *list = &call->page->places;
    struct block_list blocks = {.follower = call->follower, .places = list, .place = NO_PLACE};
    if (!parse_limit(call, USUAL_BLOCKS, &blocks.limit))
        return false;
    blocks.with_leaks = !list->found->model->followed;
    if (!choice_parse_either("blocks sort by", call->sort, "size", "age", &blocks.by_age,
                             &call->error) ||
        !choice_parse_either("the order is", call->order, "descending", "ascending",
                             &blocks.is_ascending, &call->error) ||
        !choice_parse_either("the state is", call->state, "live", "leaked", &blocks.with_leaks,
                             &call->error))
        return false;
    place_table_update(list);
    if (call->place &&
        (!quantity_parse_id(call->place, &blocks.place) || blocks.place >= list->count))
        return exp_fail(&call->error, "no place has the id '%s'; see /places.json", call->place);
    begin_table(call);
    end_table(call, block_list_write(&blocks, &call->output));
    return true;
}

static bool respond_metrics(struct call *call)
{
    uint64_t limit;
    if (!parse_limit(call, USUAL_METRIC_PLACES, &limit))
        return false;
    place_table_update(&call->page->places);
    metrics_write(&call->page->places, limit, call->output.file);
    return true;
}

static bool respond_page(struct call *call)
{
    struct dataset dataset = dataset_make(call->page, DOCUMENT_ROOM);
    document_begin(call->page, call->output.file);
    document_add(call->page->found->kind, "", &dataset, call->output.file);
    document_end(call->output.file);
    free(dataset.bytes);
    return true;
}

static bool respond_page_data(struct call *call)
{
    struct dataset dataset = dataset_make(call->page, DOCUMENT_ROOM);
    fwrite(dataset.bytes, 1, dataset.size, call->output.file);
    free(dataset.bytes);
    return true;
}

static bool respond_pprof(struct call *call)
{
    pprof_write(call->page->found, METRIC_LEAKED_BYTES, call->output.file);
    return true;
}

#define BINARY_TYPE "application/octet-stream"
#define JSON_TYPE "application/json"
#define CSV_TYPE "text/csv; charset=utf-8"

static const struct route {
    const char *path, *content_type;
    responder *respond;
    bool takes_part; /* by the parameters `kind` and `scope` */
} routes[] = {
    {"/", "text/html; charset=utf-8", respond_page, false},
    {"/page/data", BINARY_TYPE, respond_page_data, true},
    {"/page/blocks", JSON_TYPE, respond_blocks, true},
    {"/places.json", JSON_TYPE, respond_places, false},
    {"/places.csv", CSV_TYPE, respond_places, false},
    {"/blocks.json", JSON_TYPE, respond_blocks, false},
    {"/blocks.csv", CSV_TYPE, respond_blocks, false},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", respond_metrics, false},
    {"/debug/pprof/heap", BINARY_TYPE, respond_pprof, false},
};

/* Others are ignored: pprof's clients and proxies add their own. */
static const char *parameter(const struct http_request *request, const char *name)
{
    for (size_t i = 0; i < request->names.count; i++)
        if (strcmp(request->names.items[i], name) == 0)
            return request->values.items[i];
    return NULL;
}

static enum http_status follow_route(const struct route *route, struct subjects *subjects,
                                     struct http_request *request)
{
    FILE *file = request->answer;
    enum output_format format = strcmp(route->content_type, CSV_TYPE) ? FORMAT_JSON : FORMAT_CSV;
    struct call call = {
        .output = {.format = format, .file = file, .json = {.file = file}},
        .sort = parameter(request, "sort"),
        .limit = parameter(request, "limit"),
        .place = parameter(request, "place"),
        .order = parameter(request, "order"),
        .state = parameter(request, "state"),
    };
    struct subject *subject =
        subjects_find(subjects, route->takes_part ? parameter(request, "kind") : NULL,
                      route->takes_part ? parameter(request, "scope") : NULL, &call.error);
    if (subject) {
        call.page = subject->page;
        call.follower = &subject->followed.follower;
    }
    if (subject && route->respond(&call)) {
        request->content_type = route->content_type;
        return HTTP_OK;
    }
    text_print(file, call.error.message);
    fputc('\n', file);
    return HTTP_BAD_REQUEST;
}

enum http_status routes_answer(void *subjects, struct http_request *request)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(routes[i].path, request->path) == 0)
            return follow_route(&routes[i], subjects, request);
    fputs("not found; this server has only", request->answer);
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        fprintf(request->answer, " %s", routes[i].path);
    fputc('\n', request->answer);
    return HTTP_NOT_FOUND;
}
