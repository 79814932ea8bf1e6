/* The verbs `pack` and `unpack`. */
#include "analyzer/commands/command.h"
#include "experiments/base/safe_text.h"
#include "experiments/edit/repack.h"
#include "experiments/read/experiment.h"

#include <signal.h>

/* The reader refuses what is no experiment, or of a newer format than we may rewrite. */
static bool is_readable(const char *path, struct exp_error *error)
{
    struct string_list runs = {0};
    exp_expand_path(path, &runs);
    bool readable = true;
    for (size_t i = 0; readable && i < runs.count; i++) {
        struct experiment *experiment = exp_open(runs.items[i], error);
        readable = experiment != NULL;
        if (readable)
            exp_close(experiment);
    }
    string_list_clear(&runs);
    return readable;
}

static enum command_status repack_all(char **arguments, enum repack_direction direction,
                                      struct exp_error *error)
{
    struct string_list paths = {0};
    bool done = command_parse(arguments, NULL, &paths, error) &&
                (paths.count > 0 || exp_fail(error, "no experiment was named"));
    /* A file size limit becomes an error that we can report. */
    signal(SIGXFSZ, SIG_IGN);
    for (size_t i = 0; done && i < paths.count; i++) {
        struct repack_sizes sizes;
        done = is_readable(paths.items[i], error) &&
               repack_experiment(paths.items[i], direction, &sizes, error);
        if (done) {
            text_print(stdout, paths.items[i]);
            printf(" is %s: its packets took %s and now take %s\n",
                   direction == REPACK_PACK ? "packed" : "unpacked", text_bytes(sizes.before).text,
                   text_bytes(sizes.after).text);
        }
    }
    string_list_clear(&paths);
    return done ? STATUS_DONE : STATUS_ERROR;
}

static enum command_status run_pack(char **arguments, struct exp_error *error)
{
    return repack_all(arguments, REPACK_PACK, error);
}

static enum command_status run_unpack(char **arguments, struct exp_error *error)
{
    return repack_all(arguments, REPACK_UNPACK, error);
}

ANALYZER_VERB(pack, .name = "pack", .usage = "EXPERIMENT...",
              .summary = "make an experiment small, in place and without loss", .run = run_pack);
ANALYZER_VERB(unpack, .name = "unpack", .usage = "EXPERIMENT...",
              .summary = "undo packing, in place, so that gprofng can read the experiment",
              .run = run_unpack);
