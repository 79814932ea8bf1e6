#include "analyzer/commands/profile_command.h"

#include "experiments/read/experiment.h"

#include <stdlib.h>

void profile_command_init(struct profile_command *command)
{
    *command = (struct profile_command){.profile = {.report = &command->analysis.report}};
    analysis_init(&command->analysis);
}

void profile_command_deinit(struct profile_command *command)
{
    profile_close(&command->profile);
    analysis_deinit(&command->analysis);
    string_list_clear(&command->paths);
}

/* A profile follows one kind from the first event on, so this cannot wait for the replay. */
static bool records_java(const char *path)
{
    struct exp_error ignored; /* the replay reports it */
    struct experiment *experiment = exp_open(path, &ignored);
    bool found = false;
    for (size_t i = 0; experiment && !found && i < experiment->process_count; i++) {
        const struct exp_process *process = experiment->processes[i];
        char *asked = exp_parameter(process, "j");
        size_t position = 0;
        found = asked && (process->running || exp_log_next_event(process, "jvm_start", &position));
        free(asked);
    }
    exp_close(experiment);
    return found;
}

bool profile_command_parse(struct profile_command *command, char **arguments,
                           const struct command_option *options, struct exp_error *error)
{
    if (!command_parse(arguments, options, &command->paths, error))
        return false;
    if (!command->paths.count)
        return exp_fail(error, "no experiment given; see --help");
    if (!command->analysis.kind && records_java(command->paths.items[0]))
        command->analysis.kind = kind_names[EXP_KIND_JAVA];
    return analysis_prepare(&command->analysis, error);
}

bool profile_command_open(struct profile_command *command, struct exp_error *error)
{
    if (!profile_open(&command->profile, &command->paths, error))
        return false;
    profile_settle(&command->profile);
    return true;
}
