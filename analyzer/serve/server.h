/* Follows an experiment, and answers requests about it. */
#pragma once

#include "analyzer/serve/routes.h"

struct server {
    struct follower follower;
    struct page page;
    bool is_settled;
};

/* Reads all that is recorded so far into fresh findings. Close it, also after a failure. */
bool server_open(struct server *server, struct findings *found, const struct string_list *paths,
                 struct exp_error *error);
/* Returns when the user breaks off. */
void server_run(struct server *server, struct http_server *http);
void server_close(struct server *server);
