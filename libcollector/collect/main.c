/* `collect`: runs a program under the collector, and looks after the experiment meanwhile. */
#include "experiments/base/memory.h"
#include "experiments/edit/files.h"
#include "experiments/format/layout.h"
#include "libcollector/collect/launch/calibration.h"
#include "libcollector/collect/launch/environment.h"
#include "libcollector/collect/launch/launch.h"
#include "libcollector/collect/launch/modules.h"
#include "libcollector/collect/launch/relay.h"
#include "libcollector/collect/launch/script.h"
#include "libcollector/collect/launch/stand_in.h"
#include "libcollector/collect/launch/title.h"
#include "libcollector/collect/launch/tree_file.h"
#include "libcollector/collect/message.h"
#include "libcollector/collect/options/command_line.h"
#include "libcollector/collect/watch/farewell.h"
#include "libcollector/collect/watch/fault_guard.h"
#include "libcollector/follow/program_probe.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* gprofng shows each line of it as a comment. */
#define NOTES_FILE "notes"

static bool write_comments(const struct run *run)
{
    const struct word_list *comments = &run->options.comments;
    if (comments->count == 0)
        return true;
    int file =
        exp_open_regular(run->destination.directory, NOTES_FILE, O_WRONLY | O_CREAT | O_EXCL);
    bool written = file >= 0;
    for (size_t i = 0; written && i < comments->count; i++)
        written = dprintf(file, "%s\n", comments->items[i]) >= 0;
    exp_close_file(file);
    return written;
}

static bool write_settings(const struct run *run, char *preload)
{
    struct exp_settings head = {run->destination.mode, run->destination.is_rank};
    const struct iovec parts[] = {{&head, sizeof head},
                                  {run->parameters, strlen(run->parameters) + 1},
                                  {preload, strlen(preload) + 1}};
    int file = exp_open_regular(run->destination.directory, EXP_SETTINGS_FILE,
                                O_WRONLY | O_CREAT | O_EXCL);
    bool written = file >= 0 && exp_append(file, parts, COUNT_OF(parts), &(uint64_t){0});
    exp_close_file(file);
    return written;
}

static _Noreturn void abandon(const struct run *run, const char *what, const char *name)
{
    int error = errno;
    destination_remove(&run->destination);
    fail("%s %s: %s", what, name, strerror(error));
}

static void create_experiment(struct run *run, enum program_kind kind)
{
    environment_leave_outer_run();
    char *preload = modules_choose(&run->options);
    run->parameters = options_parameter_string(&run->options);
    destination_create(&run->destination, &run->options);
    run->volume = volume_prepare(run->destination.directory);
    run->tree = tree_file_create(&run->volume, run->parameters, preload);
    if (!run->tree && errno == ENODEV) {
        destination_remove(&run->destination);
        fail("cannot record into %s: its file system cannot map files; choose another with -d",
             run->destination.name);
    }
    if (!run->tree || !destination_add_anchor(&run->destination) || !write_settings(run, preload) ||
        !write_comments(run))
        abandon(run, "cannot write to", run->destination.name);
    run->birth = run->tree->author.birth;
    if (run->destination.announces)
        volume_warn(&run->volume, run->destination.name);
    if (!program_kind_rejects_preload(kind))
        environment_enter_run(run->destination.path, run->destination.anchor, preload);
    free(preload);
}

static void start_program(struct run *run, const char *program, enum program_kind kind)
{
    struct launch launch;
    if (!launch_fork(&launch, program, run->options.command))
        abandon(run, "cannot make a process for", program);
    run->child = launch.child;
    if (kind != PROGRAM_TRACEABLE)
        stand_in_begin(run, program_kind_explanation(kind));
    int error = launch_exec(&launch);
    if (error) {
        destination_remove(&run->destination);
        launch_fail(program, error);
    }
}

struct job {
    int argc;
    char **argv;
    struct run run;
    struct surveyor surveyor;
    struct watcher *watcher;
    struct supervisor *supervisor;
    struct aftermath aftermath;
};

static void begin(void *context)
{
    struct job *job = context;
    struct run *run = &job->run;
    struct clock_pair first_clocks = calibration_begin();
    job->argv = title_prepare(job->argc, job->argv);
    command_line_parse(&run->options, job->argc, job->argv);
    job->surveyor.prefixes = &run->options.allocators;
    launch_prepare();
    char *program = launch_find_program(run->options.command[0]);
    enum program_kind kind = program_probe(AT_FDCWD, program);
    create_experiment(run, kind);
    script_mention_option(&run->options, program);
    job->watcher = watcher_create(run, program);
    job->supervisor = supervisor_create(run, &job->surveyor, watcher_bell(job->watcher));
    tree_file_start(run->tree, calibration_finish(first_clocks), &run->options);
    start_program(run, program, kind);
    free(program);
}

static void say_farewell(void *context)
{
    const struct job *job = context;
    farewell_print(&job->run, &job->aftermath);
}

/* Once the program runs, lack of memory may cost a part of our work but never its exit status. */
int main(int argc, char **argv)
{
    static struct job job;
    job = (struct job){.argc = argc, .argv = argv};
    struct run *run = &job.run;
    if (!mem_try(begin, &job))
        fail("out of memory");

    launch_release_descriptors();
    struct witness witness;
    witness_start(&witness, run->child);
    supervisor_start(job.supervisor);
    watcher_start(job.watcher);
    int wait_status = relay_until_end(run->child, &witness);
    fault_guard_update();
    uint64_t end_time = run_now(run);
    witness_dismiss(&witness);

    stand_in_begin(run, "ended without having loaded the collector, so there is no data");
    stand_in_end();
    supervisor_note_end(job.supervisor, wait_status, end_time);
    job.aftermath = aftercare_arrange(run, job.supervisor, job.watcher);
    if (!mem_try(say_farewell, &job))
        complain("out of memory; the report on %s has any warnings", run->destination.name);
    witness_reap(&witness);
    launch_end_like(wait_status);
}
