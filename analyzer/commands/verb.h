/* Verbs and export formats. Each registers itself in its own file:
 *
 *     ANALYZER_VERB(pack, .name = "pack", .usage = "EXPERIMENT...", .summary = "...", .run = run);
 */
#pragma once

#include "experiments/base/error.h"
#include "experiments/base/memory.h"
#include "experiments/base/registry.h"

enum command_status {
    STATUS_DONE = 0,
    STATUS_CHECK_FAILED = 1,
    STATUS_ERROR = 2, /* bad usage or unreadable input; main prints the error */
};

struct command {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line, in lower case */
    /* `arguments` are those after the name, ended by NULL. */
    enum command_status (*run)(char **arguments, struct exp_error *error);
};

#define ANALYZER_VERB(id, ...) REGISTRY_ADD(analyzer_verbs, struct command, id, __VA_ARGS__)
#define ANALYZER_EXPORT(id, ...) REGISTRY_ADD(analyzer_exports, struct command, id, __VA_ARGS__)
REGISTRY_DECLARE(analyzer_verbs, struct command);
REGISTRY_DECLARE(analyzer_exports, struct command);

/* Written `--name VALUE`, `--name=VALUE` or, as in gprofng, `-name VALUE`. */
struct command_option {
    const char *name;           /* without dashes; NULL ends a list */
    const char *value_name;     /* NULL for a flag */
    const char *help;           /* NULL leaves it out of the help */
    const char **value;         /* receives the last value; a flag's is its name */
    struct string_list *values; /* or this receives every value */
};
