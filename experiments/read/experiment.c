#include "experiments/read/experiment.h"

#include "experiments/format/layout.h"
#include "experiments/read/preload.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WAITS_FOR_TIDYING = 100, MICROSECONDS_A_WAIT = 10000 };

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

/* The entries `PREFIX*.er`, without that suffix, numbers in numeric order. */
static void list_parts(const char *path, const char *prefix, struct string_list *names)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (struct dirent *entry; (entry = readdir(directory));) {
        const char *suffix = strrchr(entry->d_name, '.');
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0 && suffix &&
            strcmp(suffix, EXP_SUFFIX) == 0)
            *MEM_APPEND(names->items, names->count) =
                mem_substring(entry->d_name, (size_t)(suffix - entry->d_name));
    }
    closedir(directory);
    if (names->count)
        qsort(names->items, names->count, sizeof *names->items, compare_names);
}

static bool holds(const char *directory, const char *name)
{
    char *path = mem_format("%s/%s", directory, name);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

static char *without_last_slashes(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return mem_substring(path, length);
}

void exp_expand_path(const char *path, struct string_list *paths)
{
    char *directory = without_last_slashes(path);
    struct string_list ranks = {0};
    list_parts(directory, EXP_RANK_PREFIX, &ranks);
    if (!ranks.count || holds(directory, EXP_LOG_FILE))
        string_list_add(paths, directory);
    for (size_t i = 0; i < ranks.count; i++)
        *MEM_APPEND(paths->items, paths->count) =
            mem_format("%s/%s" EXP_SUFFIX, directory, ranks.items[i]);
    string_list_clear(&ranks);
    free(directory);
}

static int rank_of(const char *path)
{
    const char *name = basename(path);
    if (strncmp(name, EXP_RANK_PREFIX, strlen(EXP_RANK_PREFIX)) != 0)
        return EXP_NO_RANK;
    char *end;
    unsigned long rank = strtoul(name + strlen(EXP_RANK_PREFIX), &end, 10);
    return rank <= INT_MAX && strcmp(end, EXP_SUFFIX) == 0 ? (int)rank : EXP_NO_RANK;
}

/* Returns whether `collect` still runs. */
static bool read_tree(struct experiment *experiment)
{
    struct exp_tree tree;
    enum exp_presence presence;
    if (exp_read_state(&experiment->damage, experiment->path, EXP_TREE_FILE, EXP_TREE_MAGIC, &tree,
                       sizeof tree, &presence)) {
        if (!experiment->tree)
            experiment->tree = mem_zeroed(1, sizeof tree);
        *experiment->tree = tree;
    }
    return presence == EXP_RUNNING;
}

/* A descendant that is opened on its own has its tree in the directory above. */
static char *find_library_folder(const char *path)
{
    char *preload = exp_read_preload(path), *above = mem_format("%s/..", path);
    if (!preload && basename(path)[0] == '_')
        preload = exp_read_preload(above);
    free(above);
    if (!preload)
        return NULL;
    const char *colon = strrchr(preload, ':'), *core = colon ? colon + 1 : preload;
    char *folder = *core == '/' ? mem_substring(core, (size_t)(basename(core) - core)) : NULL;
    free(preload);
    return folder;
}

static void add_process(struct experiment *experiment, const char *lineage)
{
    if (string_set_add(&experiment->lineages, lineage) == experiment->process_count) {
        struct exp_process *process = exp_process_create(experiment->path, lineage);
        process->experiment = experiment;
        process->damage = &experiment->damage;
        process->index = experiment->process_count;
        process->running = true; /* until its first refresh knows better */
        *MEM_APPEND(experiment->processes, experiment->process_count) = process;
    }
}

static void add_new_processes(struct experiment *experiment)
{
    add_process(experiment, "");
    struct string_list lineages = {0};
    list_parts(experiment->path, "_", &lineages);
    for (size_t i = 0; i < lineages.count; i++)
        add_process(experiment, lineages.items[i]);
    string_list_clear(&lineages);
}

bool exp_refresh(struct experiment *experiment, struct exp_error *error)
{
    bool supervised = read_tree(experiment);
    /* An import has no tree, and no clock to compare with: all that it has written is certain. */
    experiment->refresh_time =
        experiment->tree ? exp_clock_now(&experiment->tree->clock) : EXP_TIME_NEVER;
    experiment->running = experiment->is_supervised = supervised;
    if (!experiment->library_folder)
        experiment->library_folder = find_library_folder(experiment->path);
    const struct exp_run_state run = {experiment->tree, experiment->refresh_time, supervised};
    add_new_processes(experiment);
    for (size_t i = 0; i < experiment->process_count; i++) {
        struct exp_process *process = experiment->processes[i];
        bool may_change = process->running || process->control.end == EXP_END_UNKNOWN;
        if (may_change && !exp_process_refresh(process, &run, error))
            return false;
        experiment->running |= process->running;
        /* The last process to end may have left a child since the listing. */
        if (i + 1 == experiment->process_count && !experiment->running)
            add_new_processes(experiment);
    }
    return true;
}

static bool check_directory(const char *path, struct exp_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return exp_fail(error, "%s: %m", path);
    if (!S_ISDIR(status.st_mode))
        return exp_fail(error, "%s: not an experiment: it is not a directory", path);
    if (access(path, R_OK | X_OK) != 0)
        return exp_fail(error, "%s: %m", path);
    if (!holds(path, EXP_LOG_FILE) && !holds(path, EXP_TREE_FILE))
        return exp_fail(error, "%s: not an experiment: it has no " EXP_LOG_FILE, path);
    return true;
}

static bool is_only_being_tidied(const struct experiment *experiment)
{
    for (size_t i = 0; i < experiment->process_count; i++)
        if (experiment->processes[i]->running)
            return false;
    return experiment->is_supervised;
}

/* Whoever has just stopped a daemon expects a finished experiment, which takes a moment more. */
static bool read_first(struct experiment *experiment, struct exp_error *error)
{
    for (int waits = 0; exp_refresh(experiment, error); waits++, usleep(MICROSECONDS_A_WAIT))
        if (waits == WAITS_FOR_TIDYING || !is_only_being_tidied(experiment))
            return true;
    return false;
}

struct experiment *exp_open(const char *path, struct exp_error *error)
{
    if (!check_directory(path, error))
        return NULL;
    struct experiment *experiment = mem_zeroed(1, sizeof *experiment);
    experiment->path = without_last_slashes(path);
    experiment->rank = rank_of(experiment->path);
    if (read_first(experiment, error))
        return experiment;
    exp_close(experiment);
    return NULL;
}

void exp_close(struct experiment *experiment)
{
    if (!experiment)
        return;
    for (size_t i = 0; i < experiment->process_count; i++)
        exp_process_destroy(experiment->processes[i]);
    string_set_clear(&experiment->lineages);
    string_set_clear(&experiment->damage);
    free(experiment->processes);
    free(experiment->tree);
    free(experiment->library_folder);
    free(experiment->path);
    free(experiment);
}
