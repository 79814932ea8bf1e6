/* `analyzer import`: a memory trace, from a file or from a live VM, becomes an experiment. */
#include "analyzer/mtrace/import.h"
#include "analyzer/commands/command.h"
#include "experiments/base/interrupt.h"
#include "experiments/base/network.h"
#include "experiments/base/safe_text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static int await_vm(const char *address, char **name, struct exp_error *error)
{
    interrupt_catch();
    int listener = network_listen(address, name, error);
    if (listener < 0)
        return -1;
    printf("Listening on %s\n", *name);
    fflush(stdout);
    int peer = network_accept(listener, error);
    close(listener);
    return peer;
}

static int open_file(const char *path, char **name, struct exp_error *error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    *name = mem_string(is_stdin ? "standard input" : path);
    interrupt_catch();
    /* A named pipe is waited for where the user can break off. */
    int descriptor = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        exp_error_set(error, "cannot read %s: %m", *name);
    return descriptor;
}

static void tell_result(const struct recorder *recorder, bool whole)
{
    for (size_t i = 0; i < recorder->warnings.count; i++)
        command_warn("%s", recorder->warnings.items[i]);
    if (!recorder->writer.control)
        return;
    fprintf(stderr, "analyzer: %s %s record%s%s in ", whole ? "stored" : "kept the",
            text_count(recorder->packet_count).text, text_plural(recorder->packet_count),
            whole ? "" : " before the fault");
    text_print(stderr, recorder->path);
    fputc('\n', stderr);
}

static bool import(const char *path, const char *address, const char *experiment,
                   struct exp_error *error)
{
    struct recorder *recorder = recorder_create(experiment, error);
    if (!recorder)
        return false;
    char *name = NULL;
    int descriptor = address ? await_vm(address, &name, error) : open_file(path, &name, error);
    bool whole = false;
    if (descriptor >= 0) {
        struct mtrace_input input;
        mtrace_input_init(&input, descriptor, name);
        whole = mtrace_import(&input, recorder, error);
        mtrace_input_deinit(&input);
        close(descriptor);
        tell_result(recorder, whole);
    }
    free(name);
    recorder_destroy(recorder);
    return whole;
}

static enum command_status run_import(char **arguments, struct exp_error *error)
{
    const char *experiment = NULL, *address = NULL;
    const struct command_option options[] = {
        {"o", "NAME.er", "the experiment to create", &experiment, NULL},
        {"listen", "[HOST:]PORT", "wait for `erl +Mit`; on loopback by default; 0 picks a port",
         &address, NULL},
        {0},
    };
    struct string_list files = {0};
    bool done = command_parse(arguments, options, &files, error);
    if (done && files.count != (address ? 0 : 1))
        done = exp_fail(error, "import needs either one FILE (- is standard input) or --listen");
    if (done && !experiment)
        done = exp_fail(error, "import needs -o NAME.er");
    done = done && import(address ? NULL : files.items[0], address, experiment, error);
    string_list_clear(&files);
    return done ? STATUS_DONE : STATUS_ERROR;
}

ANALYZER_VERB(import, .name = "import", .usage = "FILE|--listen [HOST:]PORT -o NAME.er",
              .summary = "make an experiment of an Erlang VM's or glibc's mtrace",
              .run = run_import);
