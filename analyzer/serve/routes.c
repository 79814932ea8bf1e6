#include "analyzer/serve/routes.h"

#include "analyzer/export/pprof.h"
#include "analyzer/replay/warnings.h"
#include "analyzer/serve/block_list.h"
#include "analyzer/serve/metrics.h"
#include "experiments/base/quantity.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { USUAL_BLOCKS = 100, USUAL_METRIC_PLACES = 20 };

/* A request, with its parameters as they were written, or NULL. */
struct query {
    struct page *page;
    struct output output;
    const char *sort, *limit, *place;
    struct exp_error error;
};

/* Each writes nothing if it fails. */
typedef bool responder(struct query *query);

static bool parse_limit(struct query *query, uint64_t usual, uint64_t *limit)
{
    *limit = usual;
    if (query->limit && !quantity_parse_count(query->limit, limit))
        return exp_fail(&query->error, "limit needs a number (0 for all), not '%s'", query->limit);
    *limit = *limit ? *limit : UINT64_MAX;
    return true;
}

static void begin_table(struct query *query)
{
    if (query->output.format != FORMAT_JSON)
        return;
    json_begin_object(&query->output.json, NULL);
    json_unsigned(&query->output.json, "schema", 1);
    profile_totals_json(query->page->profile, &query->output.json);
}

static void end_table(struct query *query, uint64_t omitted)
{
    if (query->output.format != FORMAT_JSON)
        return;
    struct model *model = query->page->profile->report->model;
    json_unsigned(&query->output.json, "omitted", omitted);
    warn_of_symbols(model);
    json_warnings(&query->output.json, model);
    json_end_object(&query->output.json);
}

static bool respond_places(struct query *query)
{
    struct place_list *list = &query->page->places;
    enum place_value value = list->profile->following ? PLACE_LIVE_BYTES : PLACE_LEAKED_BYTES;
    uint64_t limit;
    if (!parse_limit(query, 0, &limit) ||
        (query->sort && !place_value_parse(query->sort, &value, &query->error)))
        return false;
    place_list_update(list);
    uint32_t *order = place_list_order(list, value);
    size_t count = MIN(limit, list->count);
    begin_table(query);
    place_list_write(list, &query->output, order, count);
    end_table(query, list->count - count);
    free(order);
    return true;
}

static bool respond_blocks(struct query *query)
{
    struct place_list *list = &query->page->places;
    struct block_list blocks = {.places = list, .place = NO_PLACE};
    if (!parse_limit(query, USUAL_BLOCKS, &blocks.limit))
        return false;
    blocks.by_age = query->sort && strcmp(query->sort, "age") == 0;
    if (query->sort && !blocks.by_age && strcmp(query->sort, "size") != 0)
        return exp_fail(&query->error, "blocks sort by size or age, not '%s'", query->sort);
    place_list_update(list);
    if (query->place &&
        (!quantity_parse_id(query->place, &blocks.place) || blocks.place >= list->count))
        return exp_fail(&query->error, "no place has the id '%s'; see /places.json", query->place);
    begin_table(query);
    end_table(query, block_list_write(&blocks, &query->output));
    return true;
}

static bool respond_metrics(struct query *query)
{
    uint64_t limit;
    if (!parse_limit(query, USUAL_METRIC_PLACES, &limit))
        return false;
    place_list_update(&query->page->places);
    metrics_write(&query->page->places, limit, query->output.file);
    return true;
}

static bool respond_page(struct query *query)
{
    page_write(query->page, query->output.file);
    return true;
}

static bool respond_page_data(struct query *query)
{
    page_write_data(query->page, query->output.file);
    return true;
}

static bool respond_pprof(struct query *query)
{
    pprof_write(query->page->profile, query->output.file);
    return true;
}

#define JSON_TYPE "application/json"
#define CSV_TYPE "text/csv; charset=utf-8"

static const struct route {
    const char *path, *content_type;
    responder *respond;
} routes[] = {
    {"/", "text/html; charset=utf-8", respond_page},
    {"/page/data", JSON_TYPE, respond_page_data},
    {"/places.json", JSON_TYPE, respond_places},
    {"/places.csv", CSV_TYPE, respond_places},
    {"/blocks.json", JSON_TYPE, respond_blocks},
    {"/blocks.csv", CSV_TYPE, respond_blocks},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", respond_metrics},
    {"/debug/pprof/heap", "application/octet-stream", respond_pprof},
};

/* Others are ignored: pprof's clients and proxies add their own. */
static const char *parameter(const struct http_request *request, const char *name)
{
    for (size_t i = 0; i < request->names.count; i++)
        if (strcmp(request->names.items[i], name) == 0)
            return request->values.items[i];
    return NULL;
}

static enum http_status follow_route(const struct route *route, struct page *page,
                                     struct http_request *request)
{
    FILE *file = request->answer;
    enum output_format format = strcmp(route->content_type, CSV_TYPE) ? FORMAT_JSON : FORMAT_CSV;
    struct query query = {
        .page = page,
        .output = {.format = format, .file = file, .json = {.file = file}},
        .sort = parameter(request, "sort"),
        .limit = parameter(request, "limit"),
        .place = parameter(request, "place"),
    };
    if (route->respond(&query)) {
        request->content_type = route->content_type;
        return HTTP_OK;
    }
    text_print(file, query.error.message);
    fputc('\n', file);
    return HTTP_BAD_REQUEST;
}

enum http_status routes_answer(struct page *page, struct http_request *request)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(routes[i].path, request->path) == 0)
            return follow_route(&routes[i], page, request);
    fputs("not found; this server has only", request->answer);
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        fprintf(request->answer, " %s", routes[i].path);
    fputc('\n', request->answer);
    return HTTP_NOT_FOUND;
}
