/* What `serve` and the exports of a profile share: their options, and opening the profile.
 *
 *     profile_command_init(&command);
 *     struct command_option options[] = {ANALYSIS_OPTIONS(&command.analysis), {0}};
 *     profile_command_parse(...) && profile_command_open(...)
 */
#pragma once

#include "analyzer/commands/analysis.h"
#include "analyzer/profile/profile.h"

/* It must not move. */
struct profile_command {
    struct analysis analysis;
    struct profile profile;
    struct string_list paths;
};

void profile_command_init(struct profile_command *command);
void profile_command_deinit(struct profile_command *command);

bool profile_command_parse(struct profile_command *command, char **arguments,
                           const struct command_option *options, struct exp_error *error);
/* Leaves the profile settled. */
bool profile_command_open(struct profile_command *command, struct exp_error *error);
