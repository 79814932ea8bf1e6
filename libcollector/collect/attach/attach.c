#include "libcollector/collect/attach/attach.h"

#include "experiments/edit/files.h"
#include "experiments/edit/process_files.h"
#include "experiments/read/process_search.h"
#include "experiments/write/author.h"
#include "libcollector/collect/attach/loaded_files.h"
#include "libcollector/collect/attach/operation.h"
#include "libcollector/collect/launch/creation.h"
#include "libcollector/collect/launch/launch.h"
#include "libcollector/collect/launch/modules.h"
#include "libcollector/collect/launch/script.h"
#include "libcollector/collect/launch/tree_file.h"
#include "libcollector/collect/message.h"
#include "libcollector/collect/proc/fate.h"
#include "libcollector/collect/units.h"
#include "libcollector/collect/watch/farewell.h"
#include "libcollector/collect/watch/fault_guard.h"
#include "libcollector/collect/watch/readings.h"
#include "libcollector/collect/watch/roster.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define LOOK_PERIOD (25 * MILLISECOND)

enum { WAITS_FOR_RELEASE = 100 };

struct attachment {
    struct run *run;
    struct surveyor *surveyor;
    struct operation operation;
    struct exp_author process; /* as our namespace knows it */
    int fate;
    struct watcher *watcher;
    struct supervisor *supervisor;
    struct clock_pair first_clocks;
};

static _Noreturn void refuse(const struct attachment *attachment)
{
    if (attachment->run->destination.path)
        destination_remove(&attachment->run->destination);
    fail("cannot attach to %u: %s", attachment->run->options.pid,
         attachment->operation.foothold.error.message);
}

static bool check_user(const struct target *target, struct exp_error *error)
{
    if (target->status.has_shadow_stack)
        return exp_fail(error, "it runs with a shadow stack; start it under collect instead");
    return geteuid() == 0 || target->status.user == geteuid() ||
           exp_fail(error, "it belongs to user %u; run collect as that user, or as root",
                    target->status.user);
}

/* All that can be known before the experiment is made. */
static bool inspect(struct attachment *attachment)
{
    struct operation *operation = &attachment->operation;
    struct target *target = &operation->target;
    struct exp_error *error = &operation->foothold.error;
    if (!arch_can_plan())
        return exp_fail(
            error, "collect was built without Zydis; install libzydis-dev, and build it again");
    return target_open(target, attachment->run->options.pid, error) && check_user(target, error) &&
           image_read(&operation->image, target, attachment->surveyor, errand_stub_size(), error) &&
           operation_check_filters(operation) &&
           doors_prepare(operation->doors, EXP_DOOR_LIBRARIES, target, modules_directory(),
                         MODULES_CORE_LIBRARY, error);
}

static bool create_experiment(struct attachment *attachment)
{
    struct run *run = attachment->run;
    struct operation *operation = &attachment->operation;
    const struct door *doors = operation->doors;
    operation->arguments = target_arguments(&operation->target);
    char *preload = modules_choose(&run->options, doors[EXP_DOOR_LIBRARIES].number < 0
                                                      ? NULL
                                                      : doors[EXP_DOOR_LIBRARIES].path);
    creation_make_experiment(run, preload);
    free(preload);
    operation->anchor = run->destination.anchor;
    if (!doors_prepare(operation->doors, EXP_DOOR_EXPERIMENT, &operation->target,
                       run->destination.path, "", &operation->foothold.error))
        return false;
    run->view = (struct process_view){
        doors[EXP_DOOR_EXPERIMENT].shown, doors[EXP_DOOR_LIBRARIES].shown,
        doors[EXP_DOOR_LIBRARIES].path, *proc_root(operation->target.id).text != '\0'};
    run->child = (pid_t)proc_status(operation->target.pid).own_id;
    run->child_namespace = exp_namespace_at(proc_path(operation->target.id, "ns/pid").text);
    return true;
}

/* Once more at the safe point, which may take long to find. */
static void start_clock(void *context)
{
    const struct attachment *attachment = context;
    tree_file_start(attachment->run->tree, calibration_finish(attachment->first_clocks),
                    &attachment->run->options);
}

static void begin(void *context)
{
    struct attachment *attachment = context;
    struct run *run = attachment->run;
    struct operation *operation = &attachment->operation;
    uint32_t pid = run->options.pid;
    attachment->process =
        (struct exp_author){.birth = proc_stat_field(pid, STAT_BIRTH),
                            .pid = pid,
                            .pid_namespace = exp_namespace_at("/proc/self/ns/pid")};
    attachment->fate = fate_watch(&attachment->process);
    if (!inspect(attachment) || !create_experiment(attachment))
        refuse(attachment);
    attachment->watcher = watcher_create(run, proc_path(operation->target.id, "exe").text);
    attachment->supervisor =
        supervisor_create(run, attachment->surveyor, NULL, watcher_bell(attachment->watcher));
    uint32_t tenant =
        operation->target.status.user == geteuid() ? 0 : operation->target.status.user;
    if (tenant && !supervisor_admit(attachment->supervisor, tenant)) {
        exp_error_set(&operation->foothold.error,
                      "cannot let its user into %s: %m; run collect as that "
                      "user, or record on a file system with access control lists (-d)",
                      run->destination.name);
        refuse(attachment);
    }
    tree_file_tell_of_death(run->tree);
    tree_file_share_with_children(run->tree);
    start_clock(attachment);
    if (!operation_attach(operation, start_clock, attachment)) {
        exp_stop_set(&run->tree->stop, EXP_STOP_DETACHED, 0, run_now(run));
        refuse(attachment);
    }
    if (tenant)
        supervisor_adopt_files(attachment->supervisor, tenant);
}

static bool is_alive(const struct attachment *attachment)
{
    return fate_is_open(&attachment->process) ||
           proc_stat_field(attachment->process.pid, STAT_THREADS) > 1;
}

/* The time ends what counts, and the reason makes processes let go. */
static void stop_now(const struct attachment *attachment)
{
    struct exp_stop *stop = &attachment->run->tree->stop;
    uint64_t now = run_now(attachment->run);
    if (attachment->operation.doors[EXP_DOOR_LIBRARIES].number >= 0) {
        exp_stop_set(stop, EXP_STOP_NONE, 0, now);
        usleep(EXP_DOOR_CLOSING_TIME / 1000);
    }
    exp_stop_set(stop, EXP_STOP_DETACHED, 0, now);
}

/* Returns whether the process is still there. */
static bool await_end(const struct attachment *attachment)
{
    const struct run *run = attachment->run;
    struct exp_stop *stop = &run->tree->stop;
    uint64_t span_end =
        run->options.span_end ? run->tree->start_time + run->options.span_end : UINT64_MAX;
    sigset_t requests;
    sigemptyset(&requests);
    sigaddset(&requests, SIGINT);
    sigaddset(&requests, SIGTERM);
    sigaddset(&requests, SIGHUP);
    sigaddset(&requests, SIGQUIT);
    while (is_alive(attachment)) {
        fault_guard_update();
        uint64_t now = run_now(run);
        if (__atomic_load_n(&stop->reason, __ATOMIC_RELAXED) != EXP_STOP_NONE)
            return true;
        if (now >= span_end)
            exp_stop_set(stop, EXP_STOP_DURATION, 0, span_end);
        else if (sigtimedwait(&requests, NULL,
                              &(struct timespec){0, (long)MIN(LOOK_PERIOD, span_end - now)}) > 0 ||
                 destination_is_removed(&run->destination))
            stop_now(attachment);
    }
    return false;
}

static void detach_from(struct attachment *attachment, const struct target *target,
                        bool is_recording)
{
    if (operation_detach(&attachment->operation, target, is_recording) ||
        !proc_status(target->id).is_alive)
        return;
    complain("cannot detach from %u: %s; it gives up the recording by itself as it allocates",
             target->pid, attachment->operation.foothold.error.message);
}

/* A tenant can write any pid into its files, so the process must show that it has them mapped. */
static void detach_from_entry(struct attachment *attachment, const struct roster_entry *entry)
{
    struct process_files files;
    if (strchr(entry->lineage, 'x') ||
        !process_files_open(&files, attachment->run->destination.directory, entry->directory))
        return;
    struct exp_author author = *exp_control_author(files.control);
    struct target target = {.memory = -1};
    bool is_open = (!author.is_gone || !*entry->lineage) &&
                   target_open(&target, exp_author_in_proc(&author), &(struct exp_error){0});
    if (is_open && loaded_at(&target, author.address, files.control_file))
        detach_from(attachment, &target, true);
    /* One of its threads may have begun to let go by itself. */
    for (int i = 0;
         is_open && i < WAITS_FOR_RELEASE && loaded_at(&target, author.address, files.control_file);
         i++)
        usleep(LOOK_PERIOD / 1000 / 5);
    target_close(&target);
    process_files_close(&files);
}

/* Forks have the patches too. A later one finds the run stopped, and undoes them itself. */
static void detach(void *context)
{
    struct attachment *attachment = context;
    struct roster roster;
    roster_open(&roster, attachment->run->destination.directory);
    for (struct roster_entry entry; roster_next(&roster, &entry);)
        detach_from_entry(attachment, &entry);
    roster_close(&roster);
    detach_from(attachment, &attachment->operation.target, false);
}

static void take_first_reading(void *context)
{
    const struct attachment *attachment = context;
    readings_take_first(watcher_readings(attachment->watcher), attachment->operation.target.id);
}

static void announce(void *context)
{
    const struct attachment *attachment = context;
    const struct run *run = attachment->run;
    say("attached to %u (%s); %s", run->options.pid, basename(attachment->operation.image.program),
        run->options.span_end ? "recording until the end of -t, or Ctrl-C"
                              : "Ctrl-C ends the recording, and the process goes on");
    uint32_t child = proc_first_child(run->options.pid);
    if (child && proc_stat_field(child, STAT_BIRTH) <= run->birth)
        say("its children that run already, such as %u, are not recorded; attach to each of those",
            child);
    volume_warn(&run->volume, run->destination.name);
    script_mention_option(&run->options, attachment->operation.image.program);
}

int attach_run(struct run *run, struct surveyor *surveyor, struct clock_pair first_clocks)
{
    static struct attachment attachment;
    attachment =
        (struct attachment){.run = run, .surveyor = surveyor, .first_clocks = first_clocks};
    if (!mem_try(begin, &attachment))
        fail("out of memory");
    launch_release_descriptors();
    supervisor_start(attachment.supervisor);
    mem_try(take_first_reading, &attachment);
    watcher_start(attachment.watcher);
    mem_try(announce, &attachment);

    if (!await_end(&attachment)) {
        int wait_status = fate_status(&attachment.process, attachment.fate);
        if (wait_status >= 0)
            supervisor_note_end(attachment.supervisor, wait_status, run_now(run));
        if (supervisor_pause(attachment.supervisor))
            exp_stop_set(&run->tree->stop, EXP_STOP_DETACHED, 0, run_now(run));
    }
    if (!mem_try(detach, &attachment))
        complain("out of memory; the process gives up the recording by itself as it allocates");
    struct aftermath aftermath = {
        .tally = aftercare_finish(run, attachment.supervisor, attachment.watcher)};
    /* A descendant that has not joined the roster yet must not record for ever. */
    __atomic_store_n(&run->tree->supervised, FUTEX_OWNER_DIED, __ATOMIC_RELEASE);
    farewell_print(run, surveyor, &aftermath);
    return 0;
}
