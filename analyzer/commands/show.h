#pragma once

#include "analyzer/commands/command.h"

/* What runs when the first argument is no verb: it prints views. */
extern const struct command show_command;
