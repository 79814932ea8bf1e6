#include "experiments/read/process_search.h"

#include "experiments/base/memory.h"
#include "experiments/base/proc_path.h"
#include "experiments/write/author.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The kernel gives the first PID namespace, from which all others can be seen, a fixed number. */
#define FIRST_PID_NAMESPACE UINT32_C(0xeffffffc)

/* A process has a pid in each namespace from that of /proc down to its own. */
struct pids {
    size_t count;
    uint32_t own;
};

static struct {
    struct exp_author self;
    bool lists_own_pids; /* and not those of a namespace above */
    bool hides_processes;
} view;

static bool means_no_process(int error)
{
    return error == ENOENT || error == ESRCH;
}

/* Returns an errno value. */
static int read_pids(const char *path, struct pids *pids)
{
    *pids = (struct pids){0, 0};
    FILE *status = fopen(path, "re");
    if (!status)
        return errno;
    char *line = NULL;
    size_t capacity = 0;
    while (!pids->count && getline(&line, &capacity, status) > 0)
        if (strncmp(line, "NSpid:", strlen("NSpid:")) == 0)
            for (char *tab = line; (tab = strchr(tab, '\t')); pids->count++)
                pids->own = (uint32_t)strtoul(tab + 1, &tab, 10);
    int error = pids->count ? 0 : ferror(status) ? errno : ENOTSUP;
    free(line);
    fclose(status);
    return error;
}

static void take_view(void)
{
    struct pids own;
    int error = read_pids("/proc/self/status", &own);
    view.self = exp_author_of_self(NULL);
    view.lists_own_pids = own.count == 1 || error == ENOTSUP;
    view.hides_processes = access("/proc/1", F_OK) != 0;
}

static void ensure_view(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, take_view);
}

bool exp_is_of_another_boot(const struct exp_author *author)
{
    ensure_view();
    return author->boot && view.self.boot && author->boot != view.self.boot;
}

/* True only if the process has mappings that can be read, and `control` is not among them. */
static bool lacks_control(uint32_t number, uint64_t address)
{
    char link[48], target[1];
    snprintf(link, sizeof link, "map_files/%" PRIx64 "-%" PRIx64, address,
             address + (uint64_t)getpagesize());
    bool is_absent =
        readlink(proc_path(number, link).text, target, sizeof target) < 0 && errno == ENOENT;
    return is_absent && access(proc_path(number, "map_files").text, F_OK) == 0 &&
           readlink(proc_path(number, "exe").text, target, sizeof target) > 0;
}

/* The process that /proc lists as `number` has the author's pid, but may be another by now. */
static enum exp_presence look_at(uint32_t number, const struct exp_author *author)
{
    struct exp_process_stat process;
    int error = exp_read_process_stat(proc_path(number, "stat").text, &process);
    if (error)
        return means_no_process(error) && !view.hides_processes ? EXP_GONE : EXP_UNSURE;
    if (author->birth && author->birth != process.birth &&
        author->time_namespace == view.self.time_namespace)
        return EXP_GONE;
    /* Its first thread has ended, and others may go on. */
    if (!process.mapped_bytes)
        return process.thread_count > 1 ? EXP_RUNNING : EXP_GONE;
    return author->address && lacks_control(number, author->address) ? EXP_GONE : EXP_RUNNING;
}

static enum exp_presence consider(uint32_t number, const struct exp_author *author)
{
    uint32_t namespace = exp_namespace_at(proc_path(number, "ns/pid").text);
    if (namespace && author->pid_namespace && namespace != author->pid_namespace)
        return EXP_GONE;
    struct pids pids;
    int error = read_pids(proc_path(number, "status").text, &pids);
    if (error)
        return means_no_process(error) ? EXP_GONE : EXP_UNSURE;
    return pids.own == author->pid ? look_at(number, author) : EXP_GONE;
}

static bool can_see_all(const struct exp_author *author)
{
    uint32_t own = view.self.pid_namespace;
    return own && !view.hides_processes &&
           (own == FIRST_PID_NAMESPACE || own == author->run_namespace ||
            own == author->pid_namespace);
}

static enum exp_presence search_all(const struct exp_author *author, uint32_t *number)
{
    /* Those who wait for a process ask again and again, and it keeps its number. */
    static uint32_t last_found[1024];
    uint32_t *hint = &last_found[(author->pid + author->pid_namespace * 31) % COUNT_OF(last_found)];
    *number = __atomic_load_n(hint, __ATOMIC_RELAXED);
    if (*number && consider(*number, author) == EXP_RUNNING)
        return EXP_RUNNING;
    DIR *listing = opendir("/proc");
    if (!listing)
        return EXP_UNSURE;
    enum exp_presence presence = can_see_all(author) ? EXP_GONE : EXP_UNSURE;
    for (struct dirent *entry; presence != EXP_RUNNING && (entry = readdir(listing));) {
        *number = (uint32_t)strtoul(entry->d_name, NULL, 10);
        enum exp_presence found = *number ? consider(*number, author) : EXP_GONE;
        presence = found > presence ? found : presence;
    }
    closedir(listing);
    if (presence == EXP_RUNNING)
        __atomic_store_n(hint, *number, __ATOMIC_RELAXED);
    return presence;
}

static bool is_in_own_namespace(const struct exp_author *author)
{
    return author->pid_namespace && author->pid_namespace == view.self.pid_namespace;
}

enum exp_presence exp_search_author(const struct exp_author *author)
{
    ensure_view();
    if (author->is_replaced || author->pid > INT32_MAX ||
        (is_in_own_namespace(author) && kill((pid_t)author->pid, 0) != 0 && errno == ESRCH))
        return EXP_GONE;
    if (is_in_own_namespace(author) && view.lists_own_pids)
        return look_at(author->pid, author);
    return search_all(author, &(uint32_t){0});
}

uint32_t exp_author_in_proc(const struct exp_author *author)
{
    ensure_view();
    if (is_in_own_namespace(author) && view.lists_own_pids)
        return author->pid;
    uint32_t number;
    return search_all(author, &number) == EXP_RUNNING ? number : 0;
}
