#pragma once

#include "analyzer/commands/verb.h"

/* For the command without a name, which shows views, it also lists the views and the verbs. */
void help_print(const struct command *command, const char *prefix,
                const struct command_option *options);
