#include "analyzer/commands/show.h"

static enum command_status run_show(char **arguments, struct exp_error *error)
{
    struct string_list operands = {0};
    if (command_parse(arguments, NULL, &operands, error))
        exp_error_set(error, "no view is available");
    string_list_clear(&operands);
    return STATUS_ERROR;
}

const struct command show_command = {
    .name = "",
    .usage = "[VIEW...] [OPTION...] EXPERIMENT...",
    .summary = "show who allocated, what made the peak and what leaked",
    .run = run_show,
};
