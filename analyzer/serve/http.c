#include "analyzer/serve/http.h"

#include "analyzer/serve/host.h"
#include "experiments/base/buffer.h"
#include "experiments/base/interrupt.h"
#include "experiments/base/network.h"

#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_CLIENTS = 128,
    /* A request's line and headers must fit, with the library's notes on them. */
    CLIENT_MEMORY = 32 * 1024,
    REQUEST_MILLISECONDS = 5000,
    IDLE_SECONDS = 30, /* of a client that does not read its answer */
};

/* The library's own time limit starts anew with every byte, so it does not stop a trickle. */
struct waiting_client {
    int socket;
    int64_t deadline;
};

struct http_server {
    struct MHD_Daemon *daemon;
    char *address;
    struct string_list hosts;
    struct waiting_client waiting[MOST_CLIENTS]; /* whose requests are not complete */
    size_t waiting_count;
    http_handler *handler;
    void *context;
};

static int64_t now_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static int socket_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static void stop_waiting(struct http_server *server, struct MHD_Connection *connection)
{
    for (size_t i = 0; i < server->waiting_count; i++)
        if (server->waiting[i].socket == socket_of(connection))
            server->waiting[i] = server->waiting[--server->waiting_count];
}

static void note_connection(void *context, struct MHD_Connection *connection, void **state,
                            enum MHD_ConnectionNotificationCode change)
{
    (void)state;
    struct http_server *server = context;
    stop_waiting(server, connection);
    if (change == MHD_CONNECTION_NOTIFY_STARTED && server->waiting_count < MOST_CLIENTS)
        server->waiting[server->waiting_count++] = (struct waiting_client){
            socket_of(connection), now_milliseconds() + REQUEST_MILLISECONDS};
}

static void drop_stalled_clients(const struct http_server *server, int64_t time)
{
    for (size_t i = 0; i < server->waiting_count; i++)
        if (server->waiting[i].deadline < time)
            shutdown(server->waiting[i].socket, SHUT_RDWR);
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    (void)kind;
    struct http_request *request = context;
    string_list_add(&request->names, name);
    string_list_add(&request->values, value ? value : "");
    return MHD_YES;
}

static enum http_status refuse(struct http_request *request, enum http_status status,
                               const char *reason)
{
    fprintf(request->answer, "%s\n", reason);
    return status;
}

static enum http_status check_and_handle(const struct http_server *server,
                                         struct MHD_Connection *connection, const char *method,
                                         struct http_request *request)
{
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    const char *length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    if (!host)
        return refuse(request, HTTP_BAD_REQUEST, "a request needs a Host header");
    if (!host_is_allowed(host, &server->hosts))
        return refuse(request, HTTP_FORBIDDEN,
                      "this host name is not allowed; see analyzer serve --allow-host");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return refuse(request, HTTP_METHOD_NOT_ALLOWED, "this server is read-only");
    if ((length && strcmp(length, "0") != 0) ||
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Transfer-Encoding"))
        return refuse(request, HTTP_TOO_LARGE, "a request may have no body");
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, request);
    return server->handler(server->context, request);
}

static void add_headers(struct MHD_Response *response, const char *content_type)
{
    const char *const headers[][2] = {
        {"Content-Type", content_type},
        {"Allow", "GET, HEAD"},
        {"Cache-Control", "no-store"},
        {"Connection", "close"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
        {"X-Frame-Options", "SAMEORIGIN"},
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
}

/* Answers as soon as the headers are in, so that no body is ever read. */
static enum MHD_Result answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *body,
                              size_t *body_size, // NOLINT(readability-non-const-parameter)
                              void **state)
{
    (void)version, (void)body, (void)body_size, (void)state;
    stop_waiting(context, connection);
    struct buffer buffer;
    struct http_request request = {
        .path = path, .answer = buffer_open(&buffer), .content_type = "text/plain; charset=utf-8"};
    enum http_status status = check_and_handle(context, connection, method, &request);
    buffer_close(&buffer);
    string_list_clear(&request.names);
    string_list_clear(&request.values);

    struct MHD_Response *response =
        MHD_create_response_from_buffer(buffer.size, buffer.data, MHD_RESPMEM_MUST_FREE);
    if (!response)
        mem_exhausted();
    add_headers(response, request.content_type);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

struct http_server *http_open(const char *address, const struct string_list *hosts,
                              struct exp_error *error)
{
    char *bound;
    int listener = network_listen(address, &bound, error);
    if (listener < 0)
        return NULL;
    struct http_server *server = mem_zeroed(1, sizeof *server);
    server->address = bound;
    for (size_t i = 0; i < hosts->count; i++)
        string_list_add(&server->hosts, hosts->items[i]);
    if (strchr(address, ':'))
        string_list_add(&server->hosts, address);
    listen(listener, MOST_CLIENTS);
    // clang-format off
    server->daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, server,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CLIENTS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CLIENT_MEMORY,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_NOTIFY_CONNECTION, note_connection, server,
        MHD_OPTION_END);
    // clang-format on
    if (server->daemon)
        return server;
    exp_error_set(error, "cannot serve at %s: %m", bound);
    http_close(server);
    return NULL;
}

void http_close(struct http_server *server)
{
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    string_list_clear(&server->hosts);
    free(server->address);
    free(server);
}

const char *http_address(const struct http_server *server)
{
    return server->address;
}

bool http_serve(struct http_server *server, int milliseconds, http_handler *handler, void *context)
{
    server->handler = handler;
    server->context = context;
    int events = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    int64_t time = now_milliseconds(), end = time + milliseconds;
    do {
        MHD_UNSIGNED_LONG_LONG wait = (uint64_t)(end - time), due;
        if (MHD_get_timeout(server->daemon, &due) == MHD_YES)
            wait = MIN(wait, due);
        if (!interrupt_wait(events, POLLIN, (int)wait))
            return false;
        MHD_run(server->daemon);
        /* By the time before the run: a long answer to one client is not the others' fault. */
        drop_stalled_clients(server, time);
    } while ((time = now_milliseconds()) < end);
    return true;
}
