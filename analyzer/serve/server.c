#include "analyzer/serve/server.h"

#include "analyzer/serve/routes.h"

enum {
    FOLLOW_MILLISECONDS = 200,
    /* While the program is ahead, most of the time goes into reading. */
    CATCH_UP_MILLISECONDS = 5,
};

struct server {
    struct page page;
    bool settled;
};

static enum http_status handle(void *context, struct http_request *request)
{
    struct server *server = context;
    if (!server->settled)
        profile_settle(server->page.profile);
    server->settled = true;
    return routes_answer(&server->page, request);
}

void server_run(struct http_server *http, struct profile *profile)
{
    struct server server = {.settled = true};
    page_init(&server.page, profile);
    const struct model *model = profile->report->model;
    while (http_serve(http, model->behind ? CATCH_UP_MILLISECONDS : FOLLOW_MILLISECONDS, handle,
                      &server)) {
        server.settled &= !profile->following;
        profile_follow(profile);
    }
    page_deinit(&server.page);
}
