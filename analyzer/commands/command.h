/* Running a command: its arguments, and what it says on standard error. */
#pragma once

#include "analyzer/commands/verb.h"

/* Sorts arguments into options and operands; `-` is an operand, and so is all after `--`.
 * `options` may be NULL. `--help` prints the running command's help and exits. The caller clears
 * `operands`, also after a failure. */
bool command_parse(char **arguments, const struct command_option *options,
                   struct string_list *operands, struct exp_error *error);

/* Runs `command`, which the user called as `analyzer PREFIXname`. */
enum command_status command_run(const struct command *command, const char *prefix, char **arguments,
                                struct exp_error *error);

/* One line on standard error, with control characters made visible. */
void command_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
void command_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
