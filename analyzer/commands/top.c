/* `analyzer top`: the places of a running or finished experiment, in a terminal. */
#include "analyzer/top/top.h"
#include "analyzer/commands/analysis.h"

static bool show_top(struct analysis *analysis, const char *sort, struct exp_error *error)
{
#ifdef HAVE_NCURSES
    enum order order = ORDER_SIZE;
    return (!sort || order_parse(sort, &order, error)) &&
           analysis_prepare_from_logs(analysis, error) &&
           top_run(&analysis->found, &analysis->paths, order, error);
#else
    (void)analysis, (void)sort;
    return exp_fail(error, "this analyzer was built without ncurses, which top needs: "
                           "install it and configure again, or use analyzer places");
#endif
}

static enum command_status run_top(char **arguments, struct exp_error *error)
{
    struct analysis analysis;
    analysis_init(&analysis);
    const char *sort = NULL;
    const struct command_option options[] = {
        {"sort", "ORDER", "size (default), growth, change, leaked, lost, peak or allocs", &sort,
         NULL},
        ANALYSIS_OPTIONS(&analysis),
        {0},
    };
    bool done = command_parse(arguments, options, &analysis.paths, error) &&
                show_top(&analysis, sort, error);
    analysis_deinit(&analysis);
    return done ? STATUS_DONE : STATUS_ERROR;
}

ANALYZER_VERB(top, .name = "top", .usage = "[OPTION...] EXPERIMENT",
              .summary = "follow a running or finished experiment in the terminal", .run = run_top);
