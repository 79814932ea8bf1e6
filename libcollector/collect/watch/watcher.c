#include "libcollector/collect/watch/watcher.h"

#include "experiments/base/memory.h"
#include "experiments/edit/files.h"
#include "experiments/edit/process_files.h"
#include "experiments/read/process_search.h"
#include "libcollector/collect/doorbell.h"
#include "libcollector/collect/message.h"
#include "libcollector/collect/scan/snapshot.h"
#include "libcollector/collect/scan/subject.h"
#include "libcollector/collect/units.h"
#include "libcollector/collect/watch/archiver.h"
#include "libcollector/collect/watch/note_taker.h"
#include "libcollector/collect/watch/readings.h"
#include "libcollector/collect/watch/worker.h"

#include <stdlib.h>
#include <sys/param.h>

#define ROLL_CALL_PERIOD (50 * MILLISECOND)
#define ROLL_CALL_PERIOD_PER_PROCESS (MILLISECOND / 10)

struct subject {
    struct subject *next;
    struct roster_entry entry;
    struct process_files files;
    struct reading_schedule schedule;
    uint64_t map_size, map_offset; /* as last seen, and how far it has been read */
    uint64_t snapshots_size;
};

struct watcher {
    const struct run *run;
    uint32_t bell;
    struct worker worker;
    struct roster roster;
    struct subject *subjects;
    uint64_t next_roll_call;
    struct readings *readings;
    struct archiver *archiver;
    struct note_taker *note_taker;
};

static void read_new_code(struct watcher *watcher, struct subject *subject)
{
    uint64_t size = __atomic_load_n(&subject->files.control->map_size, __ATOMIC_ACQUIRE);
    if (size != subject->map_size)
        archiver_read_map(watcher->archiver, subject->files.directory,
                          subject->entry.number_in_proc, &subject->map_offset);
    subject->map_size = size;
}

/* Looks at it a last time if it has ended. */
static bool release_if_ended(struct watcher *watcher, struct subject *subject)
{
    if (!process_files_confirm_end(&subject->files))
        return false;
    read_new_code(watcher, subject);
    process_files_close(&subject->files);
    free(subject);
    return true;
}

static void admit_newcomers(struct watcher *watcher)
{
    for (struct roster_entry entry; roster_next(&watcher->roster, &entry);) {
        note_taker_wake(watcher->note_taker);
        struct subject *subject = mem_zeroed(1, sizeof *subject);
        if (!process_files_open(&subject->files, watcher->run->destination.directory,
                                entry.directory)) {
            free(subject);
            continue;
        }
        subject->entry = entry;
        subject->schedule = readings_schedule(watcher->readings, run_now(watcher->run));
        subject->next = watcher->subjects;
        if (release_if_ended(watcher, subject))
            continue;
        watcher->subjects = subject;
        /* The author of a stand-in's files is `collect` itself. */
        const struct exp_author *author = exp_control_author(subject->files.control);
        if (author->pid == entry.pid)
            subject->entry.number_in_proc = exp_author_in_proc(author);
    }
}

static void call_roll(struct watcher *watcher, uint64_t now)
{
    watcher->next_roll_call = now + ROLL_CALL_PERIOD;
    for (struct subject **link = &watcher->subjects, *subject; (subject = *link);) {
        struct subject *next = subject->next;
        if (release_if_ended(watcher, subject)) {
            *link = next;
        } else {
            link = &subject->next;
            watcher->next_roll_call += ROLL_CALL_PERIOD_PER_PROCESS;
        }
    }
}

static void serve_marker(struct watcher *watcher, struct subject *subject)
{
    struct exp_control *control = subject->files.control;
    if (doorbell_read(&control->readings_requested) == control->readings_served)
        return;
    note_taker_serve(watcher->note_taker, subject->entry.lineage);
    readings_serve(watcher->readings, &subject->entry, control);
}

static uint64_t do_round(void *context)
{
    struct watcher *watcher = context;
    if (watcher->worker.lacked_memory)
        return SECOND;
    subject_beat(watcher->run);
    __atomic_add_fetch(&watcher->run->tree->rounds, 1, __ATOMIC_SEQ_CST);
    admit_newcomers(watcher);
    if (run_now(watcher->run) >= watcher->next_roll_call)
        call_roll(watcher, run_now(watcher->run));

    struct subject *most_urgent = NULL;
    for (struct subject *subject = watcher->subjects; subject; subject = subject->next) {
        read_new_code(watcher, subject);
        serve_marker(watcher, subject);
        if (snapshot_is_wanted(subject->files.control))
            snapshot_take(watcher->run, &subject->files, subject->entry.number_in_proc,
                          subject->entry.lineage, &subject->snapshots_size);
        if (!most_urgent || reading_schedule_next(&subject->schedule) <
                                reading_schedule_next(&most_urgent->schedule))
            most_urgent = subject;
    }
    uint64_t due =
        most_urgent ? readings_due(watcher->readings, &most_urgent->schedule) : UINT64_MAX;
    uint64_t now = run_now(watcher->run);
    if (due <= now)
        readings_attend(watcher->readings, &most_urgent->entry, &most_urgent->schedule);
    if (archiver_copy_some(watcher->archiver) || due <= now)
        return 0;
    return MIN(due - now, ROLL_CALL_PERIOD);
}

struct watcher *watcher_create(const struct run *run, const char *program)
{
    struct watcher *watcher = mem_zeroed(1, sizeof *watcher);
    watcher->run = run;
    watcher->worker =
        (struct worker){.bell = &watcher->bell, .round = do_round, .context = watcher};
    watcher->readings = readings_create(run);
    watcher->archiver = archiver_create(run, program);
    watcher->note_taker = note_taker_create(run);
    roster_open(&watcher->roster, run->destination.directory);
    return watcher;
}

uint32_t *watcher_bell(struct watcher *watcher)
{
    return &watcher->bell;
}

struct readings *watcher_readings(struct watcher *watcher)
{
    return watcher->readings;
}

void watcher_start(struct watcher *watcher)
{
    watcher->worker.stopping = false;
    worker_start(&watcher->worker);
    note_taker_start(watcher->note_taker);
}

static void archive_the_rest(void *context)
{
    struct watcher *watcher = context;
    admit_newcomers(watcher);
    for (struct subject *subject = watcher->subjects; subject; subject = subject->next)
        read_new_code(watcher, subject);
    archiver_finish(watcher->archiver);
}

void watcher_finish(struct watcher *watcher)
{
    worker_stop(&watcher->worker);
    watcher->worker.started = false;
    if (!note_taker_finish(watcher->note_taker))
        say("warning: out of memory, so the history of the live statistics is incomplete");
    if (watcher->worker.lacked_memory || !mem_try(archive_the_rest, watcher))
        say("warning: out of memory, so binaries and readings of resident memory may be missing");
}
