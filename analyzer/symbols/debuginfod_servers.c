#include "analyzer/symbols/debuginfod_servers.h"

#include "experiments/base/prefix.h"

#include <stdlib.h>

/* An error that comes faster may concern only one file, and asking again costs little. */
#define QUICK_SECONDS 3.0
#define HTTP_ERROR "The requested URL returned error: "

struct sym_server {
    char *url;     /* or another word that the library knows, such as ima:enforcing */
    char *failure; /* the first; NULL while there is none */
    bool is_given_up;
    /* In the query at hand: */
    long number; /* in the log; -1 if it was not asked */
    const char *response, *detail;
};

void sym_servers_init(struct sym_servers *servers, const char *urls)
{
    while (*(urls += strspn(urls, " "))) {
        size_t length = strcspn(urls, " ");
        MEM_APPEND(servers->items, servers->count)->url = mem_substring(urls, length);
        urls += length;
    }
}

static bool is_request_to(const struct sym_server *server, const char *url)
{
    const char *rest = after_prefix(url, server->url);
    return rest && starts_with(rest + (*rest == '/'), "buildid/");
}

/* "url N URL" is a request. After a line "server response TEXT", "url N TEXT" says whose it is. */
static void take_url_line(struct sym_servers *servers, const char *line, const char *response)
{
    char *text;
    long number = strtol(line, &text, 10);
    text += *text == ' ';
    for (size_t i = 0; i < servers->count; i++) {
        struct sym_server *server = &servers->items[i];
        if (is_request_to(server, text)) {
            server->number = number;
        } else if (response && server->number == number) {
            server->response = response;
            server->detail = text;
        }
    }
}

/* Returns the number of the server that began to send the file, or -1. */
static long read_log(struct sym_servers *servers, char *log)
{
    long sender = -1;
    const char *response = NULL, *rest;
    for (char *line; (line = strsep(&log, "\n"));) {
        if ((rest = after_prefix(line, "url ")))
            take_url_line(servers, rest, response);
        else if ((rest = after_prefix(line, "committed to url ")))
            sender = strtol(rest, NULL, 10);
        else if ((rest = after_prefix(line, "checking cache dir ")) && !servers->cache)
            servers->cache = mem_string(rest);
        response = after_prefix(line, "server response ");
    }
    return sender;
}

static bool merely_lacks(const struct sym_server *server)
{
    /* 406 answers a request for a file that is larger than DEBUGINFOD_MAXSIZE. */
    return starts_with(server->detail, HTTP_ERROR "404") ||
           starts_with(server->detail, HTTP_ERROR "406") || starts_with(server->url, "file:");
}

static void fail(struct sym_server *server, const char *cause, bool give_up)
{
    if (!server->failure)
        server->failure = mem_string(cause);
    server->is_given_up |= give_up;
}

bool sym_servers_judge(struct sym_servers *servers, const struct sym_query *query)
{
    for (size_t i = 0; i < servers->count; i++) {
        servers->items[i].number = -1;
        servers->items[i].response = NULL;
    }
    long sender = read_log(servers, query->log);
    bool asked_any = false;
    for (size_t i = 0; i < servers->count; i++) {
        struct sym_server *server = &servers->items[i];
        if (server->number < 0)
            continue;
        asked_any = true;
        /* Once one sends the file, the library breaks off the others' transfers. */
        bool was_outrun = sender >= 0 && sender != server->number;
        if (!server->response) {
            if (query->silence && !was_outrun)
                fail(server, query->silence, true);
        } else if (!merely_lacks(server) &&
                   !(was_outrun && starts_with(server->response, "Failed writing"))) {
            fail(server, server->detail,
                 !starts_with(server->detail, HTTP_ERROR) ||
                     (query->seconds > QUICK_SECONDS && sender < 0));
        }
    }
    return asked_any;
}

bool sym_servers_have_failed(const struct sym_servers *servers)
{
    for (size_t i = 0; i < servers->count; i++)
        if (servers->items[i].failure)
            return true;
    return false;
}

char *sym_servers_left(const struct sym_servers *servers)
{
    /* Never empty, or the library would not look into its cache. */
    char *urls = mem_string(" ");
    for (size_t i = 0; i < servers->count; i++) {
        if (servers->items[i].is_given_up)
            continue;
        char *longer = mem_format("%s%s ", urls, servers->items[i].url);
        free(urls);
        urls = longer;
    }
    return urls;
}

void sym_servers_complain(const struct sym_servers *servers, struct sym_store *store)
{
    for (size_t i = 0; i < servers->count; i++) {
        const struct sym_server *server = &servers->items[i];
        if (!server->failure)
            continue;
        /* Reports are passed around, so a password in the address is left out. */
        const char *scheme_end = strstr(server->url, "://");
        const char *host = scheme_end ? scheme_end + strlen("://") : server->url;
        const char *at = memrchr(host, '@', strcspn(host, "/"));
        string_set_format(&store->problems,
                          "debuginfod server %.*s%s failed (%s); names and lines that only it has "
                          "may be missing",
                          (int)(host - server->url), server->url, at ? at + 1 : host,
                          server->failure);
    }
}
