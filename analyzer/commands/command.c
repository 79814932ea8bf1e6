#include "analyzer/commands/command.h"

#include "analyzer/commands/help.h"
#include "experiments/base/safe_text.h"
#include "experiments/base/suggest.h"

#include <stdlib.h>
#include <string.h>

static const struct command *running_command;
static const char *running_prefix;

enum command_status command_run(const struct command *command, const char *prefix, char **arguments,
                                struct exp_error *error)
{
    running_command = command;
    running_prefix = prefix;
    return command->run(arguments, error);
}

__attribute__((format(printf, 2, 0))) static void say(const char *kind, const char *format,
                                                      va_list arguments)
{
    char *message = mem_vformat(format, arguments);
    fprintf(stderr, "analyzer: %s: ", kind);
    text_print(stderr, message);
    fputc('\n', stderr);
    free(message);
}

void command_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("warning", format, arguments);
    va_end(arguments);
}

void command_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say("note", format, arguments);
    va_end(arguments);
}

static const struct command_option *find_option(const struct command_option *options,
                                                const char *name, struct exp_error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (const struct command_option *option = options; option && option->name; option++) {
        if (strcmp(option->name, name) == 0)
            return option;
        suggestion_consider(&suggestion, option->name);
    }
    suggestion_consider(&suggestion, "help");
    suggestion_fail(&suggestion, "option", name[0] && !name[1] ? "-" : "--", error);
    return NULL;
}

/* Moves `*position` past a value that is a separate argument. */
static bool parse_option(char ***position, const struct command_option *options,
                         struct exp_error *error)
{
    const char *argument = **position;
    const char *start = argument + (argument[1] == '-' ? 2 : 1);
    const char *equals = strchrnul(start, '=');
    char *name = mem_substring(start, (size_t)(equals - start));
    const struct command_option *option = find_option(options, name, error);
    free(name);
    if (!option)
        return false;

    const char *value = option->name;
    if (option->value_name)
        value = *equals ? equals + 1 : *++*position;
    else if (*equals)
        return exp_fail(error, "--%s takes no value", option->name);
    if (!value)
        return exp_fail(error, "%s needs a value: %s", argument, option->value_name);
    if (option->values)
        string_list_add(option->values, value);
    else
        *option->value = value;
    return true;
}

static bool asks_for_help(const char *argument)
{
    return !strcmp(argument, "--help") || !strcmp(argument, "-help") || !strcmp(argument, "-h");
}

bool command_parse(char **arguments, const struct command_option *options,
                   struct string_list *operands, struct exp_error *error)
{
    bool options_ended = false;
    for (; *arguments; arguments++) {
        const char *argument = *arguments;
        if (options_ended || argument[0] != '-' || !argument[1]) {
            string_list_add(operands, argument);
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
        } else if (asks_for_help(argument)) {
            help_print(running_command, running_prefix, options);
            exit(STATUS_DONE);
        } else if (!parse_option(&arguments, options, error)) {
            return false;
        }
    }
    return true;
}
