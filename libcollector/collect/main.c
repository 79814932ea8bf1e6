/* `collect`: runs a program under the collector or attaches to one, and looks after the experiment
 * meanwhile. */
#include "experiments/base/memory.h"
#include "libcollector/collect/attach/attach.h"
#include "libcollector/collect/launch/calibration.h"
#include "libcollector/collect/launch/creation.h"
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

#include <fcntl.h>
#include <stdlib.h>

static void create_experiment(struct run *run, enum program_kind kind)
{
    environment_leave_outer_run();
    char *preload = modules_choose(&run->options, NULL);
    creation_make_experiment(run, preload);
    run->child_namespace = run->tree->author.pid_namespace;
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
        creation_abandon(run, "cannot make a process for", program);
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
    if (run->options.pid)
        exit(attach_run(run, &job->surveyor, first_clocks));
    char *program = launch_find_program(run->options.command[0]);
    enum program_kind kind = program_probe(AT_FDCWD, program);
    create_experiment(run, kind);
    script_mention_option(&run->options, program);
    job->watcher = watcher_create(run, program);
    job->supervisor = supervisor_create(run, &job->surveyor, program, watcher_bell(job->watcher));
    tree_file_start(run->tree, calibration_finish(first_clocks), &run->options);
    start_program(run, program, kind);
    free(program);
}

static void say_farewell(void *context)
{
    const struct job *job = context;
    farewell_print(&job->run, &job->surveyor, &job->aftermath);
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
