#include "analyzer/commands/bus_error.h"
#include "analyzer/commands/show.h"
#include "experiments/base/safe_text.h"

#include <string.h>

static enum command_status dispatch(char **arguments, struct exp_error *error)
{
    const char *first = arguments[0] ? arguments[0] : "";
    if (!strcmp(first, "--version") || !strcmp(first, "-version") || !strcmp(first, "-V")) {
        puts("analyzer (Heapledger) " HEAPLEDGER_VERSION);
        return STATUS_DONE;
    }
    for (REGISTRY_ENTRIES(analyzer_verbs, verb))
        if (strcmp((*verb)->name, first) == 0)
            return command_run(*verb, "", arguments + 1, error);
    return command_run(&show_command, "", arguments, error);
}

int main(int argc, char **argv)
{
    struct exp_error error = {""};
    bus_error_catch();
    enum command_status status = dispatch(argv + (argc > 0), &error);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status != STATUS_ERROR) {
        exp_error_set(&error, "cannot write to standard output: %m");
        status = STATUS_ERROR;
    }
    if (status == STATUS_ERROR) {
        fputs("analyzer: ", stderr);
        text_print(stderr, error.message);
        fputc('\n', stderr);
    }
    return (int)status;
}
