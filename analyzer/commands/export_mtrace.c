/* `analyzer export mtrace`: one process as an Erlang VM's memory trace. */
#include "analyzer/commands/command.h"
#include "analyzer/mtrace/export.h"
#include "analyzer/mtrace/records.h"
#include "experiments/base/interrupt.h"
#include "experiments/base/network.h"
#include "experiments/base/quantity.h"
#include "experiments/base/safe_text.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* emem gives up when it falls 10 MiB behind. */
#define DEFAULT_SEND_RATE 16
#define MAX_RATE 1000000

struct choices {
    const char *file, *address, *follow, *process, *rate;
};

static bool is_chosen(const struct exp_process *process, const char *choice)
{
    uint64_t pid;
    return quantity_parse_id(choice, &pid) ? process->pid == pid
                                           : strcmp(process->lineage, choice) == 0;
}

/* A pid stands for the last program that ran under it. */
static struct exp_process *choose_process(const struct experiment *experiment, const char *choice,
                                          struct exp_error *error)
{
    if (!choice) {
        if (experiment->process_count > 1)
            command_warn("%s has %zu processes, and a stream holds one: this is the first. Choose "
                         "another with --process; `analyzer processes` lists them",
                         experiment->path, experiment->process_count);
        return experiment->processes[0];
    }
    struct exp_process *chosen = NULL;
    for (size_t i = 0; i < experiment->process_count; i++) {
        struct exp_process *process = experiment->processes[i];
        if (is_chosen(process, choice) &&
            (!chosen || process->control.start_time > chosen->control.start_time))
            chosen = process;
    }
    if (!chosen)
        exp_error_set(error, "%s has no process %s; `analyzer processes` lists them",
                      experiment->path, choice);
    return chosen;
}

static int open_destination(const struct choices *choices, struct exp_error *error)
{
    if (choices->address) {
        signal(SIGPIPE, SIG_IGN);
        return network_connect(choices->address, error);
    }
    int descriptor = strcmp(choices->file, "-") == 0
                         ? dup(STDOUT_FILENO)
                         : open(choices->file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0)
        exp_error_set(error, "cannot write to %s: %m", choices->file);
    return descriptor;
}

static void warn_of_all(const struct string_list *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        command_warn("%s", warnings->items[i]);
}

static bool write_stream(struct mtrace_export *export, struct exp_error *error)
{
    const char *source = exp_log_attribute(export->process, "experiment", "source");
    bool imported = source && strcmp(source, MTRACE_ERLANG_SOURCE) == 0;
    if (export->follow)
        interrupt_catch();
    else if (export->process->running)
        command_warn("the process is still being recorded; --follow goes on until it ends");
    bool done = (imported ? mtrace_export_imported : mtrace_export_native)(export, error);
    warn_of_all(&export->process->experiment->damage.list);
    warn_of_all(&export->warnings);
    string_list_clear(&export->warnings);
    if (done && !imported)
        fprintf(stderr,
                "analyzer: wrote %s entries. The format holds no threads, no stacks (only the "
                "allocating function) and no nanoseconds.\n",
                text_count(export->output->entry_count).text);
    return done;
}

static bool export_process(struct exp_process *process, const struct choices *choices,
                           uint64_t megabytes_a_second, struct exp_error *error)
{
    int descriptor = open_destination(choices, error);
    if (descriptor < 0)
        return false;
    const char *name = choices->address ? choices->address : choices->file;
    struct mtrace_export export = {
        .process = process,
        .follow = choices->follow != NULL,
        .output = mtrace_output_create(descriptor, name, megabytes_a_second * 1000000),
    };
    bool done = write_stream(&export, error);
    free(export.output);
    if (close(descriptor) != 0 && done)
        return exp_fail(error, "cannot write to %s: %m", name);
    return done;
}

static bool export_experiment(const char *path, const struct choices *choices,
                              struct exp_error *error)
{
    if (!choices->file == !choices->address)
        return exp_fail(error, "export mtrace needs either -o FILE or --send HOST:PORT");
    uint64_t rate = choices->address ? DEFAULT_SEND_RATE : 0;
    if (choices->rate && (!quantity_parse_count(choices->rate, &rate) || rate > MAX_RATE))
        return exp_fail(error, "--rate %s: expected whole megabytes a second", choices->rate);
    struct experiment *experiment = exp_open(path, error);
    if (!experiment)
        return false;
    struct exp_process *process = choose_process(experiment, choices->process, error);
    bool done = process && export_process(process, choices, rate, error);
    exp_close(experiment);
    return done;
}

static enum command_status run_export_mtrace(char **arguments, struct exp_error *error)
{
    struct choices choices = {0};
    const struct command_option options[] = {
        {"o", "FILE", "write here; - is standard output", &choices.file, NULL},
        {"send", "HOST:PORT", "send to a receiver such as emem instead", &choices.address, NULL},
        {"follow", NULL, "go on while the process is being recorded", &choices.follow, NULL},
        {"process", "PID|LINEAGE", "which process (default: the first)", &choices.process, NULL},
        {"rate", "MB", "at most this much a second (default 16 with --send; 0: no limit)",
         &choices.rate, NULL},
        {0},
    };
    struct string_list paths = {0};
    bool done = command_parse(arguments, options, &paths, error);
    if (done && paths.count != 1)
        done = exp_fail(error, "export mtrace needs one experiment");
    done = done && export_experiment(paths.items[0], &choices, error);
    string_list_clear(&paths);
    return done ? STATUS_DONE : STATUS_ERROR;
}

ANALYZER_EXPORT(mtrace, .name = "mtrace", .usage = "EXPERIMENT -o FILE|--send HOST:PORT",
                .summary = "an Erlang VM's memory trace, as emem reads it",
                .run = run_export_mtrace);
