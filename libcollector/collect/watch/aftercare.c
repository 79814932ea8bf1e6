#include "libcollector/collect/watch/aftercare.h"

#include "experiments/base/memory.h"
#include "libcollector/collect/launch/launch.h"
#include "libcollector/collect/launch/title.h"
#include "libcollector/collect/launch/tree_file.h"
#include "libcollector/collect/proc/offspring.h"
#include "libcollector/collect/units.h"
#include "libcollector/collect/watch/fault_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define NAME "heapledger-bg"
#define LOOK_PERIOD (25 * MILLISECOND)
/* A service manager signals all of a service's processes at once, and they need tidying after. */
#define TIME_TO_SHUT_DOWN (30 * SECOND)
#define WAITS_FOR_THE_KILLED 80

struct care {
    struct run *run;
    struct supervisor *supervisor;
    struct watcher *watcher;
    bool has_offspring;
};

static void look_for_offspring(void *context)
{
    struct care *care = context;
    care->has_offspring = offspring_exist(care->run);
}

static bool has_offspring(struct care *care)
{
    return mem_try(look_for_offspring, care) && care->has_offspring;
}

/* The roster is read last, since a process may join it while /proc is searched. Leaves the
 * supervisor paused. */
static bool is_anything_left(struct care *care)
{
    return supervisor_pause(care->supervisor) || has_offspring(care) ||
           supervisor_pause(care->supervisor);
}

static void finish(const struct care *care)
{
    fault_guard_update();
    care->run->is_outlived = false;
    watcher_finish(care->watcher);
    supervisor_finish(care->supervisor);
    tree_file_end(care->run->tree);
}

/* Whether SIGTERM or SIGINT came within this time. All other signals stay blocked. */
static bool is_asked_to_end(uint64_t nanoseconds)
{
    sigset_t requests;
    sigemptyset(&requests);
    sigaddset(&requests, SIGTERM);
    sigaddset(&requests, SIGINT);
    return sigtimedwait(&requests, NULL, &(struct timespec){0, (long)nanoseconds}) > 0;
}

static void stay_while_needed(struct care *care)
{
    for (uint64_t looks_left = UINT64_MAX, requests = 0; looks_left; looks_left--) {
        if (is_asked_to_end(LOOK_PERIOD))
            looks_left = requests++ ? 1 : TIME_TO_SHUT_DOWN / LOOK_PERIOD;
        fault_guard_update();
        if (destination_is_removed(&care->run->destination))
            return;
        if (supervisor_has_wards(care->supervisor) || has_offspring(care))
            continue;
        if (!is_anything_left(care))
            return;
        supervisor_start(care->supervisor);
    }
}

static _Noreturn void succeed(struct care *care, int detached)
{
    setsid();
    /* Those were meant for the job that we have left. */
    while (is_asked_to_end(0))
        continue;
    title_set(NAME);
    launch_release_stream(STDERR_FILENO);
    if (chdir("/") != 0)
        errno = 0; /* No path of ours is relative. */
    tree_file_take_over(care->run->tree);
    close(detached);
    supervisor_start(care->supervisor);
    watcher_start(care->watcher);
    stay_while_needed(care);
    finish(care);
    exit(0);
}

/* Returns once nothing that is done to our job can reach the successor; -1 with errno set. */
static pid_t start_successor(struct care *care)
{
    int detached[2];
    if (pipe2(detached, O_CLOEXEC) != 0)
        return -1;
    tree_file_share_with_children(care->run->tree);
    pid_t successor = fork();
    int error = errno;
    if (successor == 0) {
        close(detached[0]);
        succeed(care, detached[1]);
    }
    close(detached[1]);
    while (read(detached[0], &(char){0}, 1) > 0)
        continue;
    close(detached[0]);
    errno = error;
    return successor;
}

/* The kernel would kill them as we end, and then nobody could tidy their files. */
static void end_own_namespace(const struct care *care)
{
    kill(-1, SIGKILL);
    for (int i = 0; i < WAITS_FOR_THE_KILLED && supervisor_pause(care->supervisor); i++)
        usleep(LOOK_PERIOD / 1000);
}

struct tally aftercare_finish(struct run *run, struct supervisor *supervisor,
                              struct watcher *watcher)
{
    finish(&(struct care){run, supervisor, watcher, false});
    return supervisor_tally(supervisor);
}

struct aftermath aftercare_arrange(struct run *run, struct supervisor *supervisor,
                                   struct watcher *watcher)
{
    struct care care = {run, supervisor, watcher, false};
    struct aftermath aftermath = {0};
    bool is_outlived = is_anything_left(&care) && !destination_is_removed(&run->destination);
    if (is_outlived && getpid() == 1) {
        end_own_namespace(&care);
        aftermath.ended_others = true;
    } else if (is_outlived) {
        run->is_outlived = true;
        watcher_finish(watcher);
        aftermath.tally = supervisor_tally(supervisor);
        if ((aftermath.successor = start_successor(&care)) > 0)
            return aftermath;
        aftermath = (struct aftermath){.fork_error = errno};
    }
    aftermath.tally = aftercare_finish(run, supervisor, watcher);
    return aftermath;
}
