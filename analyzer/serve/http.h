/* A read-only HTTP server on the caller's thread. It answers GET and HEAD, one request a
 * connection, and refuses foreign host names, bodies, and oversized or stalled requests. */
#pragma once

#include "experiments/base/error.h"
#include "experiments/base/memory.h"

#include <stdio.h>

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_TOO_LARGE = 413,
};

struct http_request {
    const char *path;
    struct string_list names, values; /* of the query's parameters */
    FILE *answer;
    const char *content_type; /* of the answer; plain text unless the handler sets it */
};

typedef enum http_status http_handler(void *context, struct http_request *request);

struct http_server;

/* `address` is [HOST:]PORT. `hosts` are the names that a Host header may have besides HOST,
 * localhost and numeric addresses. NULL on failure. */
struct http_server *http_open(const char *address, const struct string_list *hosts,
                              struct exp_error *error);
void http_close(struct http_server *server);
/* The address in use, as HOST:PORT. */
const char *http_address(const struct http_server *server);
/* Answers requests for about `milliseconds`. False once the user has broken off. */
bool http_serve(struct http_server *server, int milliseconds, http_handler *handler, void *context);
