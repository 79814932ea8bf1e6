/* `analyzer serve`: the report of a running or finished experiment, over HTTP. */
#include "analyzer/commands/analysis.h"
#include "analyzer/serve/server.h"
#include "experiments/base/interrupt.h"

#include <signal.h>

#define USUAL_PORT "8466"

#ifdef HAVE_MICROHTTPD
static bool serve(struct analysis *analysis, const char *address, const struct string_list *hosts,
                  struct exp_error *error)
{
    struct http_server *http = http_open(address ? address : USUAL_PORT, hosts, error);
    if (!http && !address)
        http = http_open("0", hosts, error);
    if (!http)
        return false;
    struct server server;
    bool opened = server_open(&server, &analysis->found, &analysis->paths, error);
    if (opened) {
        signal(SIGPIPE, SIG_IGN);
        interrupt_catch();
        printf("Serving at http://%s/ (Ctrl-C stops)\n", http_address(http));
        fflush(stdout);
        server_run(&server, http);
    }
    server_close(&server);
    http_close(http);
    return opened;
}
#else
static bool serve(struct analysis *analysis, const char *address, const struct string_list *hosts,
                  struct exp_error *error)
{
    (void)analysis, (void)address, (void)hosts;
    return exp_fail(error, "this analyzer was built without libmicrohttpd, which serve needs: "
                           "install it and configure again, or use analyzer export html");
}
#endif

static enum command_status run_serve(char **arguments, struct exp_error *error)
{
    struct analysis analysis;
    analysis_init(&analysis);
    const char *address = NULL;
    struct string_list hosts = {0};
    const struct command_option options[] = {
        {"listen", "[HOST:]PORT", "default: loopback, and " USUAL_PORT " if free; 0 picks a port",
         &address, NULL},
        {"allow-host", "NAME", "also answer requests for this host name", NULL, &hosts},
        ANALYSIS_OPTIONS(&analysis),
        {0},
    };
    bool done = command_parse(arguments, options, &analysis.paths, error) &&
                analysis_prepare_from_logs(&analysis, error) &&
                serve(&analysis, address, &hosts, error);
    string_list_clear(&hosts);
    analysis_deinit(&analysis);
    return done ? STATUS_DONE : STATUS_ERROR;
}

ANALYZER_VERB(serve, .name = "serve", .usage = "[OPTION...] EXPERIMENT",
              .summary = "follow a running or finished experiment in a browser", .run = run_serve);
