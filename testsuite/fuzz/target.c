#include "testsuite/fuzz/target.h"

#include "analyzer/commands/show.h"
#include "analyzer/model/model.h"
#include "analyzer/model/suppressions.h"
#include "analyzer/views/view.h"

#include <err.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *folder;

static int remove_inner(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type;
    return place->level ? remove(path) : 0;
}

static void empty_folder(void)
{
    enum { OPEN_FOLDERS = 4 };
    if (nftw(folder, remove_inner, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) != 0)
        err(1, "%s", folder);
}

static void remove_folder(void)
{
    empty_folder();
    rmdir(folder);
}

void fuzz_start_afresh(void)
{
    if (!folder) {
        const char *parent = getenv("TMPDIR");
        folder = mem_format("%s/heapledger-fuzz-XXXXXX", parent ? parent : "/tmp");
        if (!mkdtemp(folder) || chdir(folder) != 0)
            err(1, "%s", folder);
        atexit(remove_folder);
        unsetenv("DEBUGINFOD_URLS"); /* No server is to be asked for made-up IDs. */
    }
    empty_folder();
}

void fuzz_write(const char *path, const void *data, size_t size, uint64_t offset)
{
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0 || pwrite(file, data, size, (off_t)offset) != (ssize_t)size)
        err(1, "%s", path);
    close(file);
}

void fuzz_verb(const char *name, char **arguments)
{
    const struct command *command = name ? NULL : &show_command;
    for (REGISTRY_ENTRIES(analyzer_verbs, verb))
        if (name && strcmp((*verb)->name, name) == 0)
            command = *verb;
    struct exp_error error = {""};
    if (command && command_run(command, "", arguments, &error) != STATUS_ERROR)
        return;
    if (!error.message[0])
        abort();
    printf("refused: %s\n", error.message);
}

void fuzz_all_views(const char *experiment, size_t variant)
{
    /* A view that refuses ends the command, and these need a certain kind or function. */
    static const char *const may_refuse[] = {"classes", "source", "callers-callees"};
    enum { USUAL_KIND_TURNS = 3 };
    struct string_list arguments = {0};
    for (REGISTRY_ENTRIES(analyzer_views, view)) {
        size_t i = 0;
        while (i < COUNT_OF(may_refuse) && strcmp((*view)->name, may_refuse[i]) != 0)
            i++;
        if (i == COUNT_OF(may_refuse))
            string_list_add(&arguments, (*view)->name);
    }
    size_t kind = variant / 2 % (EXP_KIND_COUNT + USUAL_KIND_TURNS);
    if (kind == EXP_KIND_JAVA)
        string_list_add(&arguments, "classes");
    string_list_add(&arguments, "--kind");
    string_list_add(&arguments, kind_names[kind < EXP_KIND_COUNT ? kind : EXP_KIND_MALLOC]);
    string_list_add(&arguments, variant % 2 ? "--format=text" : "--format=json");
    string_list_add(&arguments, experiment);
    (void)MEM_APPEND(arguments.items, arguments.count);
    fuzz_verb(NULL, arguments.items);
    string_list_clear(&arguments);
    if (variant % 2)
        fuzz_verb("export",
                  (char *[]){"html", "--source=off", (char *)experiment, "-o", "page", NULL});
}

void fuzz_import(const uint8_t *data, size_t size)
{
    fuzz_start_afresh();
    fuzz_write("trace", data, size, 0);
    fuzz_verb("import", (char *[]){"trace", "-o", "run.er", NULL});
    fuzz_verb(NULL, (char *[]){"summary", "heap", "header", "run.er", NULL});
    fuzz_verb("export", (char *[]){"mtrace", "run.er", "-o", "exported", NULL});
}

void fuzz_suppress(const char *binary, size_t size, size_t lookups)
{
    static struct exp_element no_attributes = {"event", "", {NULL}};
    struct suppressions suppressions = {0};
    struct id_map known = {0};
    struct call_tree tree;
    string_set_add(&suppressions.patterns, "^no such function$");
    call_tree_init(&tree);
    uint32_t object = call_tree_object(
        &tree, &(struct exp_region){.name = binary, .element = &no_attributes}, "absent");
    for (size_t i = 0; i < lookups; i++) {
        uint32_t frame = call_tree_code_frame(&tree, object, size * i / lookups);
        suppressions_match(&suppressions, &tree, call_tree_push(&tree, STACK_EMPTY, frame), &known);
    }
    id_map_clear(&known);
    call_tree_deinit(&tree);
    suppressions_deinit(&suppressions);
}
