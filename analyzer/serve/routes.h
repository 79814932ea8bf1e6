/* What the server answers at each path; doc/serve.md lists them. No path names a file. */
#pragma once

#include "analyzer/html/page.h"
#include "analyzer/replay/follower.h"
#include "analyzer/serve/http.h"

/* The page's findings must be settled. */
enum http_status routes_answer(struct page *page, const struct follower *follower,
                               struct http_request *request);
