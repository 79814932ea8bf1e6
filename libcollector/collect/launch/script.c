#include "libcollector/collect/launch/script.h"

#include "experiments/edit/files.h"
#include "libcollector/collect/message.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The kernel's bound on a `#!` line. */
enum { HEAD_SIZE = 256 };
#define BLANKS " \t\r"

static const struct {
    const char *command, *language;
} interpreters[] = {{"perl", "Perl"},       {"ruby", "Ruby"},         {"python", "Python"},
                    {"node", "JavaScript"}, {"nodejs", "JavaScript"}, {"erl", "Erlang"},
                    {"escript", "Erlang"}};

/* A command's name may end in a version, as python3.11 does. */
static const char *language_of_command(const char *path)
{
    const char *name = basename(path);
    for (size_t i = 0; i < sizeof interpreters / sizeof *interpreters; i++) {
        size_t length = strlen(interpreters[i].command);
        if (strncmp(name, interpreters[i].command, length) == 0 &&
            !name[length + strspn(name + length, "0123456789.")])
            return interpreters[i].language;
    }
    return NULL;
}

static const char *language_of_script(const char *path)
{
    char head[HEAD_SIZE + 1] = "";
    char *target = realpath(path, NULL);
    int file = target ? exp_open_regular(AT_FDCWD, target, O_RDONLY) : -1;
    free(target);
    bool is_script = file >= 0 && read(file, head, HEAD_SIZE) > 2 && strncmp(head, "#!", 2) == 0;
    exp_close_file(file);
    if (!is_script)
        return NULL;
    head[strcspn(head, "\n")] = '\0';
    char *rest;
    const char *word = strtok_r(head + 2, BLANKS, &rest);
    if (word && strcmp(basename(word), "env") == 0) {
        do
            word = strtok_r(NULL, BLANKS, &rest);
        while (word && (*word == '-' || strchr(word, '=')));
    }
    return word ? language_of_command(word) : NULL;
}

void script_mention_option(const struct options *options, const char *program)
{
    if (options_parameter(options, "script"))
        return;
    const char *language = language_of_command(program);
    if (language || (language = language_of_script(program)))
        say("to see %s functions in the stacks, add --script-frames on", language);
}
