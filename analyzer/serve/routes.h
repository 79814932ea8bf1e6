/* What the server answers at each path; doc/serve.md lists them. No path names a file. */
#pragma once

#include "analyzer/serve/http.h"
#include "analyzer/serve/subject.h"

/* An http_handler, whose context is a struct subjects. */
enum http_status routes_answer(void *subjects, struct http_request *request);
