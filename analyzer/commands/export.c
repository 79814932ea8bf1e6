/* `analyzer export FORMAT ...` hands over to the format's own command. */
#include "analyzer/commands/command.h"
#include "experiments/base/suggest.h"

#include <string.h>

static enum command_status run_export(char **arguments, struct exp_error *error)
{
    if (!arguments[0] || arguments[0][0] == '-') {
        struct string_list operands = {0};
        char *first_only[] = {arguments[0], NULL};
        command_parse(first_only, NULL, &operands, error); /* for --help */
        string_list_clear(&operands);
        exp_error_set(error, "export needs a format first; see analyzer export --help");
        return STATUS_ERROR;
    }
    struct suggestion suggestion = {.typed = arguments[0]};
    for (REGISTRY_ENTRIES(analyzer_exports, format)) {
        if (strcmp((*format)->name, arguments[0]) == 0)
            return command_run(*format, "export ", arguments + 1, error);
        suggestion_consider(&suggestion, (*format)->name);
    }
    suggestion_fail(&suggestion, "export format", "", error);
    return STATUS_ERROR;
}

ANALYZER_VERB(export, .name = "export", .usage = "FORMAT EXPERIMENT -o FILE",
              .summary = "write an experiment in another tool's format", .run = run_export);
