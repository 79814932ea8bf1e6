#include "libcollector/follow/environment.h"

#include "experiments/format/layout.h"
#include "libcollector/core/process.h"
#include "libcollector/follow/lineage.h"

#include <string.h>

#define PRELOAD_VARIABLE "LD_PRELOAD"
#define PRELOAD_SEPARATORS ": "

enum { OWN_VARIABLE_COUNT = 4 };

static const char *value_of(const char *variable, const char *name)
{
    size_t length = strlen(name);
    return strncmp(variable, name, length) == 0 && variable[length] == '=' ? variable + length + 1
                                                                           : NULL;
}

/* The last one, as for the loader. */
const char *environment_value(char *const *variables, const char *name)
{
    const char *found = NULL;
    for (; variables && *variables; variables++)
        if (value_of(*variables, name))
            found = value_of(*variables, name);
    return found;
}

void environment_adopt(char **variables)
{
    for (; *variables; variables++)
        if (value_of(*variables, EXP_PARENT_VARIABLE))
            *variables = lineage_setting();
}

/* A `collect` that we run starts an experiment of its own. */
static bool belongs_to_another(char *const *variables)
{
    const char *experiment = environment_value(variables, EXP_PATH_VARIABLE);
    const char *anchor = environment_value(variables, EXP_ANCHOR_VARIABLE);
    return experiment && (strcmp(experiment, process.top_directory) != 0 ||
                          (anchor && strcmp(anchor, process.anchor) != 0));
}

bool environment_is_complete(char *const *variables)
{
    const char *preload = environment_value(variables, PRELOAD_VARIABLE);
    /* An image that is told of no parent takes the founder for it. */
    bool is_founder = !*value_of(lineage_setting(), EXP_PARENT_VARIABLE);
    return belongs_to_another(variables) ||
           (preload && strstr(preload, process.preload) &&
            environment_value(variables, EXP_PATH_VARIABLE) &&
            environment_value(variables, EXP_ANCHOR_VARIABLE) &&
            (is_founder || environment_value(variables, EXP_PARENT_VARIABLE)));
}

static size_t count_of(char *const *variables)
{
    size_t count = 0;
    while (variables && variables[count])
        count++;
    return count;
}

size_t environment_size(char *const *variables)
{
    const char *preload = environment_value(variables, PRELOAD_VARIABLE);
    return (count_of(variables) + OWN_VARIABLE_COUNT + 1) * sizeof *variables +
           sizeof PRELOAD_VARIABLE + strlen(process.preload) + 2 + (preload ? strlen(preload) : 0) +
           sizeof EXP_PATH_VARIABLE + strlen(process.top_directory) + 2 +
           sizeof EXP_ANCHOR_VARIABLE + strlen(process.anchor) + 1;
}

bool environment_is_our_library(const char *entry, size_t length)
{
    for (const char *ours = process.preload; *ours; ours += strspn(ours, PRELOAD_SEPARATORS)) {
        size_t our_length = strcspn(ours, PRELOAD_SEPARATORS);
        if (our_length == length && memcmp(ours, entry, length) == 0)
            return true;
        ours += our_length;
    }
    return false;
}

/* Ours go first, also when the program has put an allocator in front. Returns the value's end. */
static char *write_preload(char *value, const char *given, bool traced)
{
    char *end = stpcpy(value, traced ? process.preload : "");
    while (given && *(given += strspn(given, PRELOAD_SEPARATORS))) {
        size_t length = strcspn(given, PRELOAD_SEPARATORS);
        if (!environment_is_our_library(given, length)) {
            end = mempcpy(stpcpy(end, end == value ? "" : ":"), given, length);
            *end = '\0';
        }
        given += length;
    }
    return end;
}

char **environment_rewrite(char *const *variables, bool traced, void *room)
{
    if (belongs_to_another(variables))
        return (char **)variables;
    size_t count = count_of(variables);
    char **copy = room, **next_variable = copy;
    for (size_t i = 0; i < count; i++)
        if (!value_of(variables[i], PRELOAD_VARIABLE) &&
            !value_of(variables[i], EXP_PATH_VARIABLE) &&
            !value_of(variables[i], EXP_ANCHOR_VARIABLE) &&
            !value_of(variables[i], EXP_PARENT_VARIABLE))
            *next_variable++ = variables[i];
    char *text = (char *)(copy + count + OWN_VARIABLE_COUNT + 1);
    char *value = stpcpy(text, PRELOAD_VARIABLE "=");
    char *end = write_preload(value, environment_value(variables, PRELOAD_VARIABLE), traced);
    if (end != value)
        *next_variable++ = text;
    if (traced) {
        *next_variable++ = end + 1;
        end = stpcpy(stpcpy(end + 1, EXP_PATH_VARIABLE "="), process.top_directory);
        *next_variable++ = end + 1;
        stpcpy(stpcpy(end + 1, EXP_ANCHOR_VARIABLE "="), process.anchor);
        *next_variable++ = lineage_setting();
    }
    *next_variable = NULL;
    return copy;
}
