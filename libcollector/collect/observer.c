#include "libcollector/collect/observer.h"

#include "experiments/edit/files.h"
#include "experiments/edit/process_files.h"
#include "experiments/read/process_search.h"
#include "libcollector/collect/archiver.h"
#include "libcollector/collect/message.h"
#include "libcollector/collect/sampler.h"
#include "libcollector/collect/units.h"
#include "libcollector/collect/worker.h"

#include <stdlib.h>
#include <sys/param.h>

#define ROLL_CALL_PERIOD (50 * MILLISECOND)
#define ROLL_CALL_PERIOD_PER_PROCESS (MILLISECOND / 10)

struct subject {
    struct subject *next;
    struct roster_entry entry;
    struct process_files files;
    struct sample_schedule schedule;
    uint64_t map_size, map_offset; /* as last seen, and how far it has been read */
};

struct observer {
    const struct run *run;
    uint32_t bell;
    struct worker worker;
    struct roster roster;
    struct subject *subjects;
    uint64_t next_roll_call;
    struct sampler *sampler;
    struct archiver *archiver;
};

static void read_new_code(struct observer *observer, struct subject *subject)
{
    uint64_t size = __atomic_load_n(&subject->files.control->map_size, __ATOMIC_ACQUIRE);
    if (size != subject->map_size)
        archiver_read_map(observer->archiver, subject->files.directory,
                          subject->entry.number_in_proc, &subject->map_offset);
    subject->map_size = size;
}

/* Looks at it a last time if it has ended. */
static bool release_if_ended(struct observer *observer, struct subject *subject)
{
    if (!process_files_confirm_end(&subject->files))
        return false;
    read_new_code(observer, subject);
    process_files_close(&subject->files);
    free(subject);
    return true;
}

static void admit_newcomers(struct observer *observer)
{
    for (struct roster_entry entry; roster_next(&observer->roster, &entry);) {
        struct subject *subject = calloc(1, sizeof *subject);
        if (!subject || !process_files_open(&subject->files, observer->run->destination.directory,
                                            entry.directory)) {
            free(subject);
            continue;
        }
        subject->entry = entry;
        subject->schedule = sampler_schedule(observer->sampler, run_now(observer->run));
        subject->next = observer->subjects;
        if (release_if_ended(observer, subject))
            continue;
        observer->subjects = subject;
        /* The author of a stand-in's files is `collect` itself. */
        const struct exp_author *author = exp_control_author(subject->files.control);
        if (author->pid == entry.pid)
            subject->entry.number_in_proc = exp_author_in_proc(author);
    }
}

static void call_roll(struct observer *observer, uint64_t now)
{
    observer->next_roll_call = now + ROLL_CALL_PERIOD;
    for (struct subject **link = &observer->subjects, *subject; (subject = *link);) {
        struct subject *next = subject->next;
        if (release_if_ended(observer, subject)) {
            *link = next;
        } else {
            link = &subject->next;
            observer->next_roll_call += ROLL_CALL_PERIOD_PER_PROCESS;
        }
    }
}

static uint64_t do_round(void *context)
{
    struct observer *observer = context;
    admit_newcomers(observer);
    if (run_now(observer->run) >= observer->next_roll_call)
        call_roll(observer, run_now(observer->run));

    struct subject *most_urgent = NULL;
    for (struct subject *subject = observer->subjects; subject; subject = subject->next) {
        read_new_code(observer, subject);
        sampler_serve(observer->sampler, &subject->entry, subject->files.control);
        if (!most_urgent ||
            sample_wanted_at(&subject->schedule) < sample_wanted_at(&most_urgent->schedule))
            most_urgent = subject;
    }
    uint64_t due =
        most_urgent ? sampler_due(observer->sampler, &most_urgent->schedule) : UINT64_MAX;
    uint64_t now = run_now(observer->run);
    if (due <= now)
        sampler_attend(observer->sampler, &most_urgent->entry, &most_urgent->schedule);
    if (archiver_copy_some(observer->archiver) || due <= now)
        return 0;
    return MIN(due - now, ROLL_CALL_PERIOD);
}

struct observer *observer_create(const struct run *run, const char *program)
{
    struct observer *observer = must_have(calloc(1, sizeof *observer));
    observer->run = run;
    observer->worker =
        (struct worker){.bell = &observer->bell, .round = do_round, .context = observer};
    observer->sampler = sampler_create(run);
    observer->archiver = archiver_create(run, program);
    roster_open(&observer->roster, run->destination.directory);
    return observer;
}

uint32_t *observer_bell(struct observer *observer)
{
    return &observer->bell;
}

void observer_start(struct observer *observer)
{
    worker_start(&observer->worker);
}

void observer_finish(struct observer *observer)
{
    worker_stop(&observer->worker);
    admit_newcomers(observer);
    for (struct subject *subject = observer->subjects; subject; subject = subject->next)
        read_new_code(observer, subject);
    archiver_finish(observer->archiver);
}
