#include "analyzer/commands/help.h"

#include "analyzer/views/view.h"

#include <stdlib.h>
#include <string.h>

static void add_entry(struct string_list *entries, const char *name, const char *summary)
{
    char *entry = mem_format("  %-22s %s", name, summary);
    string_list_add(entries, entry);
    free(entry);
}

static int compare_entries(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static void print_entries(const char *title, struct string_list *entries, bool sorted)
{
    if (!entries->count)
        return;
    if (sorted)
        qsort(entries->items, entries->count, sizeof(char *), compare_entries);
    printf("\n%s:\n", title);
    for (size_t i = 0; i < entries->count; i++)
        puts(entries->items[i]);
    string_list_clear(entries);
}

static void print_options(const struct command_option *options)
{
    struct string_list entries = {0};
    for (const struct command_option *option = options; option && option->name; option++) {
        if (!option->help)
            continue;
        char *name = mem_format("%s%s %s", option->name[1] ? "--" : "-", option->name,
                                option->value_name ? option->value_name : "");
        add_entry(&entries, name, option->help);
        free(name);
    }
    print_entries("Options", &entries, false);
}

void help_print(const struct command *command, const char *prefix,
                const struct command_option *options)
{
    bool is_main = !command->name[0];
    printf("usage: analyzer %s%s%s%s\n%s\n", prefix, command->name, is_main ? "" : " ",
           command->usage, command->summary);
    struct string_list entries = {0};
    if (is_main) {
        for (REGISTRY_ENTRIES(analyzer_views, view))
            add_entry(&entries, (*view)->name, (*view)->summary);
        print_entries("Views", &entries, true);
    }
    print_options(options);
    if (is_main) {
        for (REGISTRY_ENTRIES(analyzer_verbs, verb))
            add_entry(&entries, (*verb)->name, (*verb)->summary);
        print_entries("Verbs (see analyzer VERB --help)", &entries, true);
    }
    if (strcmp(command->name, "export") == 0) {
        for (REGISTRY_ENTRIES(analyzer_exports, format))
            add_entry(&entries, (*format)->name, (*format)->summary);
        print_entries("Formats (see analyzer export FORMAT --help)", &entries, true);
    }
}
