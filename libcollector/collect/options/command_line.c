#include "libcollector/collect/options/command_line.h"

#include "experiments/base/edit_distance.h"
#include "experiments/base/memory.h"
#include "libcollector/collect/message.h"
#include "libcollector/collect/options/option_table.h"
#include "libcollector/collect/options/statistics_options.h"
#include "libcollector/collect/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_READING_PERIOD SECOND

static const char *without_dashes(const char *word)
{
    return word + strspn(word, "-");
}

static const char *similar_option(const char *typed)
{
    const char *word = without_dashes(typed), *best = NULL;
    size_t length = strlen(word), best_distance = length < 5 ? 2 : 3;
    for (const struct option_entry *option = option_table; option->name; option++) {
        const char *known = without_dashes(option->name);
        size_t distance = known[1] ? exp_edit_distance(word, known) : SIZE_MAX;
        if (strcasecmp(word, known) == 0 || (length >= 3 && strncmp(word, known, length) == 0))
            distance = 0;
        else if (option->other_word && exp_edit_distance(word, option->other_word) <= 1)
            distance = 1;
        if (distance < best_distance) {
            best = option->name;
            best_distance = distance;
        }
    }
    return best;
}

static _Noreturn void reject_option(const char *word)
{
    char *name = mem_substring(word, strcspn(word, "="));
    const char *similar = similar_option(name);
    if (similar)
        fail("unknown option '%s'; did you mean '%s'?", name, similar);
    fail("unknown option '%s'; 'collect --help' lists the options", name);
}

/* A value may be attached, as in `--depth=8` and `-Hon`. */
static const struct option_entry *find_option(const char *word, const char **attached)
{
    if (strcmp(word, "-h") == 0)
        word = "--help";
    else if (strcmp(word, "-V") == 0)
        word = "--version";
    for (const struct option_entry *option = option_table; option->name; option++) {
        size_t length = strlen(option->name);
        if (strncmp(word, option->name, length) != 0)
            continue;
        const char *rest = word + length;
        bool is_letter = length == 2;
        if (!*rest)
            return option;
        if (option->value && (is_letter ? !similar_option(word) : *rest == '=')) {
            *attached = is_letter ? rest : rest + 1;
            return option;
        }
    }
    reject_option(word);
}

/* Only then can a snapshot tell what is lost. */
static bool records_every_block(const struct options *options)
{
    const char *sizes = options_parameter(options, "H");
    return !options_parameter(options, "sample") &&
           (strcmp(sizes, "on") == 0 || strcmp(sizes, "0") == 0 ||
            options_parameter(options, "live"));
}

static void check_attaching(const struct options *options, const char *program)
{
    const char *option = options->modules.count                                  ? "--module"
                         : options_parameter(options, "j")                       ? "-j on"
                         : strcmp(options_parameter(options, "scan"), "on") == 0 ? "--scan on"
                         : options_parameter(options, "dump")                    ? "--dump"
                         : options_parameter(options, "dump_fd")                 ? "--dump-fd"
                                                                                 : NULL;
    if (program)
        fail("'-P' attaches to a process that runs already, so there is no place for '%s'",
             program);
    if (option)
        fail("'%s' needs the program from its start, so it cannot go with '-P'", option);
}

void command_line_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){.reading_period = DEFAULT_READING_PERIOD};
    options_set_parameter(options, "H", "on");
    options_set_parameter(options, "scan", "auto");
    int next = 1;
    while (next < argc && argv[next][0] == '-' && argv[next][1]) {
        const char *word = argv[next++], *value = NULL;
        if (strcmp(word, "--") == 0)
            break;
        const struct option_entry *option = find_option(word, &value);
        if (option->value && !value) {
            if (next == argc)
                fail("option '%s' needs a value: %s", option->name, option->value);
            value = argv[next++];
        }
        const char *expected = option->apply(options, value);
        if (expected)
            fail("bad value '%s' for option '%s': expected %s", value, option->name, expected);
    }
    if (options->pid)
        check_attaching(options, argv[next]);
    else if (next >= argc)
        fail("no program to run; usage: collect [OPTION...] [--] PROGRAM [ARG...]");
    options->command = argv + next;

    const char *pause = options_parameter(options, "y"), *marker = options_parameter(options, "l");
    if (pause && marker && strtol(pause, NULL, 10) == strtol(marker, NULL, 10))
        fail("options '-y' and '-l' need different signals");
    statistics_options_finish(options);
    if (options->pid || !records_every_block(options))
        options_set_parameter(options, "scan", "off");
}
