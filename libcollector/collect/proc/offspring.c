#include "libcollector/collect/proc/offspring.h"

#include "experiments/base/id_map.h"
#include "experiments/base/memory.h"
#include "experiments/base/proc_path.h"
#include "experiments/format/layout.h"
#include "experiments/write/author.h"
#include "libcollector/collect/proc/listing.h"
#include "libcollector/collect/proc/status.h"
#include "libcollector/collect/units.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LISTINGS = 100 };
/* How long an exec is waited for, and how long a new process may take to join the roster. */
enum { PATIENCE_MILLISECONDS = 100 };

struct search {
    char *tree_path, *variable; /* a descendant maps the one, or has been given the other */
    uint32_t self;
    uint64_t first_birth;
};

enum answer { NO, YES, FORBIDDEN };

static enum answer has_item(uint32_t number, const char *name, int separator, const char *wanted)
{
    FILE *file = proc_open(number, name);
    if (!file)
        return errno == EACCES ? FORBIDDEN : NO;
    char *item = NULL;
    enum answer answer = NO;
    for (size_t capacity = 0; answer == NO && getdelim(&item, &capacity, separator, file) > 0;)
        answer = strstr(item, wanted) ? YES : NO;
    free(item);
    fclose(file);
    return answer;
}

static bool is_newborn(uint64_t birth)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    uint64_t tick = SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec <
           birth * tick + PATIENCE_MILLISECONDS * MILLISECOND;
}

static bool is_offspring(const struct search *search, uint32_t number)
{
    for (int waits = 0; waits < PATIENCE_MILLISECONDS; waits++, usleep(MILLISECOND / 1000)) {
        struct exp_process_stat process;
        if (exp_read_process_stat(proc_path(number, "stat").text, &process) != 0 ||
            !process.mapped_bytes || process.birth < search->first_birth)
            return false;
        enum answer maps_tree = has_item(number, "maps", '\n', search->tree_path);
        if (maps_tree == YES)
            return true;
        /* An agent that hides its memory: if it is ours, it will be on the roster in a moment. */
        if (maps_tree == FORBIDDEN) {
            if (is_newborn(process.birth) && kill((pid_t)number, 0) == 0)
                continue;
            return false;
        }
        /* An exec shows no environment at first. The new image maps the tree before it can write
         * its title over the environment. */
        if (proc_stat_field(number, STAT_ENVIRONMENT_END))
            return has_item(number, "environ", '\0', search->variable) == YES ||
                   has_item(number, "maps", '\n', search->tree_path) == YES;
    }
    return false;
}

/* A short run should not pay for all of the machine's processes. Numbers rise until they start
 * again, and do not go the whole way round in a second. */
static uint32_t lowest_number(const struct run *run, uint32_t self)
{
    if (self != (uint32_t)getpid() || run_now(run) - run->tree->start_time > SECOND)
        return 1;
    char text[128];
    FILE *file = fopen("/proc/loadavg", "re");
    const char *newest = file && fgets(text, sizeof text, file) ? strrchr(text, ' ') : NULL;
    if (file)
        fclose(file);
    return newest && strtol(newest, NULL, 10) >= run->child ? (uint32_t)run->child : 1;
}

static uint32_t look_at_new(const struct search *search, uint32_t lowest, struct id_map *seen,
                            bool *saw_new)
{
    DIR *listing = opendir("/proc");
    if (!listing)
        return 0;
    uint32_t found = 0;
    for (const struct dirent *entry; !found && (entry = readdir(listing));) {
        uint32_t number = (uint32_t)strtoul(entry->d_name, NULL, 10);
        if (number < lowest || number == search->self || id_map_get(seen, number))
            continue;
        id_map_put(seen, number, true);
        *saw_new = true;
        found = is_offspring(search, number) ? number : 0;
    }
    closedir(listing);
    return found;
}

/* A process may fork and end between the listing and the look at it, so this lists again. */
static uint32_t find(const struct search *search, uint32_t lowest)
{
    struct id_map seen = {0};
    uint32_t found = 0;
    bool saw_new = true;
    for (int listings = 0; !found && saw_new && listings < MOST_LISTINGS; listings++) {
        saw_new = false;
        found = look_at_new(search, lowest, &seen, &saw_new);
    }
    id_map_clear(&seen);
    return found;
}

bool offspring_exist(const struct run *run)
{
    static uint32_t last_found;
    if (!run_takes_newcomers(run))
        return false;
    char self[16] = "", *experiment = smaps_spelling(run->destination.path);
    struct search search = {
        .tree_path = mem_format("%s" EXP_TREE_FILE "\n", experiment),
        .variable = mem_format(EXP_ANCHOR_VARIABLE "=%s", run->destination.anchor),
        .self = readlink("/proc/self", self, sizeof self - 1) > 0
                    ? (uint32_t)strtoul(self, NULL, 10)
                    : 0,
        .first_birth = run->birth,
    };
    if (!last_found || !is_offspring(&search, last_found))
        last_found = find(&search, lowest_number(run, search.self));
    free(search.variable);
    free(search.tree_path);
    free(experiment);
    return last_found != 0;
}
