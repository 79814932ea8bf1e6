/* `analyzer serve`: the report of a running or finished experiment, over HTTP. */
#include "analyzer/commands/analysis.h"
#include "analyzer/serve/routes.h"
#include "experiments/base/interrupt.h"

#include <signal.h>

#define USUAL_PORT "8466"

struct request {
    const char *address, *source;
    struct string_list hosts;
};

#ifdef HAVE_MICROHTTPD
enum {
    FOLLOW_MILLISECONDS = 200,
    /* While the program is ahead, most of the time goes into reading. */
    CATCH_UP_MILLISECONDS = 5,
};

static bool is_loopback(const char *address)
{
    return strncmp(address, "127.", 4) == 0 || strncmp(address, "[::1]", 5) == 0;
}

static bool serve_at(struct http_server *http, struct analysis *analysis,
                     const struct request *request, struct exp_error *error)
{
    /* Whoever reaches the port can read the page. */
    struct page_options options = {
        &analysis->paths, &analysis->asked.source_directories,
        .has_source = is_loopback(http_address(http)) && !request->hosts.count, .is_served = true};
    if (!analysis_parse_source(request->source, &options.has_source, error))
        return false;
    struct subjects subjects;
    bool opened = subjects_open(&subjects, &analysis->found, options, error);
    if (opened) {
        signal(SIGPIPE, SIG_IGN);
        interrupt_catch();
        printf("Serving at http://%s/ (Ctrl-C stops)\n", http_address(http));
        fflush(stdout);
        int wait = FOLLOW_MILLISECONDS;
        while (http_serve(http, wait, routes_answer, &subjects))
            wait = subjects_step(&subjects) ? CATCH_UP_MILLISECONDS : FOLLOW_MILLISECONDS;
    }
    subjects_close(&subjects);
    return opened;
}

static bool serve(struct analysis *analysis, const struct request *request, struct exp_error *error)
{
    struct http_server *http =
        http_open(request->address ? request->address : USUAL_PORT, &request->hosts, error);
    if (!http && !request->address)
        http = http_open("0", &request->hosts, error);
    if (!http)
        return false;
    bool served = serve_at(http, analysis, request, error);
    http_close(http);
    return served;
}
#else
static bool serve(struct analysis *analysis, const struct request *request, struct exp_error *error)
{
    (void)analysis, (void)request;
    return exp_fail(error, "this analyzer was built without libmicrohttpd, which serve needs: "
                           "install it and configure again, or use analyzer export html");
}
#endif

static enum command_status run_serve(char **arguments, struct exp_error *error)
{
    struct analysis analysis;
    analysis_init(&analysis);
    struct request request = {0};
    const struct command_option options[] = {
        {"listen", "[HOST:]PORT", "default: loopback, and " USUAL_PORT " if free; 0 picks a port",
         &request.address, NULL},
        {"allow-host", "NAME", "also answer requests for this host name", NULL, &request.hosts},
        {"source", "on|off", "show source lines; default: only to this machine", &request.source,
         NULL},
        SOURCE_OPTION(&analysis),
        ANALYSIS_OPTIONS(&analysis),
        {0},
    };
    bool done = command_parse(arguments, options, &analysis.paths, error) &&
                analysis_prepare_from_logs(&analysis, error) && serve(&analysis, &request, error);
    string_list_clear(&request.hosts);
    analysis_deinit(&analysis);
    return done ? STATUS_DONE : STATUS_ERROR;
}

ANALYZER_VERB(serve, .name = "serve", .usage = "[OPTION...] EXPERIMENT",
              .summary = "follow a running or finished experiment in a browser", .run = run_serve);
