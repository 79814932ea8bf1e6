#include "analyzer/serve/server.h"

#include "analyzer/query/patterns.h"

enum {
    FOLLOW_MILLISECONDS = 200,
    /* While the program is ahead, most of the time goes into reading. */
    CATCH_UP_MILLISECONDS = 5,
};

bool server_open(struct server *server, struct findings *found, const struct string_list *paths,
                 struct exp_error *error)
{
    *server = (struct server){.follower = {.model = found->model}};
    findings_keep_history(found);
    found->ages = ages_create(found->model, found->kind, true);
    page_init(&server->page, found, true);
    return follower_open(&server->follower, paths, error);
}

static enum http_status handle(void *context, struct http_request *request)
{
    struct server *server = context;
    if (!server->is_settled) {
        follower_settle(&server->follower);
        findings_settle(server->page.found);
        warn_of_unused_patterns(server->page.found, NULL, &(struct string_list){0});
    }
    server->is_settled = true;
    return routes_answer(&server->page, &server->follower, request);
}

void server_run(struct server *server, struct http_server *http)
{
    const struct model *model = server->follower.model;
    while (http_serve(http, model->behind ? CATCH_UP_MILLISECONDS : FOLLOW_MILLISECONDS, handle,
                      server)) {
        server->is_settled &= !model->followed;
        follower_step(&server->follower);
    }
}

void server_close(struct server *server)
{
    follower_close(&server->follower);
    page_deinit(&server->page);
}
