#include "libcollector/collect/watch/note_taker.h"

#include "experiments/edit/files.h"
#include "experiments/edit/levels_file.h"
#include "experiments/edit/process_files.h"
#include "libcollector/collect/doorbell.h"
#include "libcollector/collect/watch/allowance.h"
#include "libcollector/collect/watch/note_schedule.h"
#include "libcollector/collect/watch/roster.h"
#include "libcollector/collect/watch/statistics_file.h"
#include "libcollector/collect/watch/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_PAUSE SECOND
/* When notes are this far behind, a process that has come and gone meanwhile gets none. */
#define LONGEST_BACKLOG (100 * MILLISECOND)
/* Under -L the notes keep to this part of the limit. */
#define SHARE_OF_LIMIT 4

/* It holds no descriptor between looks: there may be thousands. */
struct subject {
    struct note_schedule schedule;
    struct level_track track;
    char *directory;
    uint64_t seen_time; /* when it was last known to be there */
};

struct note_taker {
    const struct run *run;
    uint32_t bell;
    struct worker worker;
    struct roster roster;
    struct subject *subjects;
    size_t subject_count, busy_count;
    struct allowance allowance, for_markers;
    pthread_mutex_t lock; /* against note_taker_serve */
    const char *served_lineage;
    uint64_t pause;
    struct levels_file levels;
};

static void admit_newcomers(struct note_taker *taker)
{
    for (struct roster_entry entry; roster_next(&taker->roster, &entry);)
        *MEM_APPEND(taker->subjects, taker->subject_count) =
            (struct subject){.schedule = note_schedule_start(run_now(taker->run)),
                             .track.lineage = mem_string(entry.lineage),
                             .directory = mem_string(entry.directory)};
}

static void dismiss(struct note_taker *taker, struct subject *subject)
{
    taker->busy_count -= subject->schedule.is_busy;
    id_map_clear(&subject->track.digests);
    free((char *)subject->track.lineage);
    free(subject->directory);
    *subject = taker->subjects[--taker->subject_count];
}

/* The span of -t ends whether or not a process has noticed. */
static bool has_stopped(const struct exp_stop *stop, uint64_t now)
{
    uint64_t time = __atomic_load_n(&stop->time, __ATOMIC_RELAXED);
    return __atomic_load_n(&stop->reason, __ATOMIC_RELAXED) != EXP_STOP_NONE ||
           (time && now > time);
}

static uint64_t count_events(const struct exp_statistics *stats)
{
    const uint64_t *counters = stats->totals.whole_counters;
    return counters[EXP_STATS_ALLOCATIONS] + counters[EXP_STATS_FREES] + stats->resets;
}

static void take_note(struct note_taker *taker, struct subject *subject, int file, uint32_t flags,
                      bool with_places)
{
    struct exp_statistics stats;
    if (exp_stats_glance(file, with_places, &stats)) {
        statistics_file_mark_seen(file, subject->seen_time);
        /* It may have woken up since the look. */
        bool is_whole = with_places || count_events(&stats) == subject->schedule.noted_events;
        uint64_t size = is_whole ? levels_file_add(&taker->levels, &subject->track,
                                                   subject->seen_time, flags, &stats)
                                 : 0;
        taker->busy_count -= subject->schedule.is_busy;
        if (size)
            note_schedule_noted(&subject->schedule, subject->seen_time, count_events(&stats), size,
                                taker->busy_count + 1);
        taker->busy_count += subject->schedule.is_busy;
    }
    exp_stats_release(&stats);
}

static void look_at_running(struct note_taker *taker, struct subject *subject, int file)
{
    struct note_schedule *schedule = &subject->schedule;
    struct exp_statistics stats;
    uint64_t events =
        exp_stats_glance(file, false, &stats) ? count_events(&stats) : schedule->noted_events;
    exp_stats_release(&stats);
    /* A place may change just after its counters, so they are read once more when all is quiet. */
    if (note_schedule_look(schedule, subject->seen_time, events))
        take_note(taker, subject, file, 0, events != schedule->noted_events || schedule->is_busy);
}

static bool is_crowded_out(const struct note_taker *taker, const struct subject *subject)
{
    return !subject->track.has_note &&
           allowed_from(&taker->allowance) > subject->schedule.next_look + LONGEST_BACKLOG;
}

static uint64_t last_time_of(const struct subject *subject, const struct exp_control *control,
                             uint64_t now)
{
    return MAX(subject->seen_time, MIN(now, MAX(control->start_time, control->end_time)));
}

/* Returns whether to look again. The cost counts from the processor time `since`. */
static bool look_at_files(struct note_taker *taker, struct subject *subject,
                          struct process_files *files, uint64_t since, bool is_at_marker)
{
    uint64_t now = run_now(taker->run);
    bool has_ended = process_files_confirm_end(files);
    subject->seen_time = has_ended ? last_time_of(subject, files->control, now) : now;
    /* Without any note, the first reading of an attached process would have no level beside it. */
    bool is_owed_one =
        taker->run->options.pid && !*subject->track.lineage && !subject->track.has_note;
    if (has_stopped(&taker->run->tree->stop, subject->seen_time) ||
        has_stopped(&files->control->stop, subject->seen_time)) {
        if (!is_owed_one)
            return false;
        subject->seen_time = MIN(subject->seen_time, run_last_moment(taker->run, files->control));
        has_ended = true;
    } else if (has_ended && is_crowded_out(taker, subject)) {
        return false;
    }
    int file = exp_open_regular(files->directory, EXP_STATS_FILE, O_RDWR);
    if (has_ended || is_at_marker)
        take_note(taker, subject, file, has_ended ? EXP_LEVEL_LAST : 0, true);
    else
        look_at_running(taker, subject, file);
    exp_close_file(file);
    allowance_pay(is_at_marker ? &taker->for_markers : &taker->allowance, now,
                  processor_time() - since);
    return !has_ended;
}

static void look_at(struct note_taker *taker, struct subject *subject, bool is_at_marker)
{
    struct process_files files;
    uint64_t since = processor_time();
    bool stays;
    if (process_files_open(&files, taker->run->destination.directory, subject->directory)) {
        stays = look_at_files(taker, subject, &files, since, is_at_marker);
        process_files_close(&files);
    } else {
        stays = errno == EMFILE || errno == ENFILE || errno == ENOMEM;
        subject->schedule.next_look = run_now(taker->run) + LONGEST_PAUSE;
    }
    if (!stays)
        dismiss(taker, subject);
}

/* Returns for how long to sleep. */
static uint64_t look_at_next(struct note_taker *taker)
{
    admit_newcomers(taker);
    if (!taker->subject_count)
        return LONGEST_PAUSE;
    struct subject *most_urgent = taker->subjects;
    for (size_t i = 1; i < taker->subject_count; i++)
        if (taker->subjects[i].schedule.next_look < most_urgent->schedule.next_look)
            most_urgent = &taker->subjects[i];
    uint64_t due = MAX(most_urgent->schedule.next_look, allowed_from(&taker->allowance));
    uint64_t now = run_now(taker->run);
    if (due > now)
        return MIN(due - now, LONGEST_PAUSE);
    look_at(taker, most_urgent, false);
    return 0;
}

static void take_turn(void *context)
{
    struct note_taker *taker = context;
    taker->pause = look_at_next(taker);
}

static void run_locked(struct note_taker *taker, void (*job)(void *taker))
{
    pthread_mutex_lock(&taker->lock);
    if (!taker->worker.lacked_memory && !mem_try(job, taker))
        taker->worker.lacked_memory = true;
    pthread_mutex_unlock(&taker->lock);
}

static uint64_t do_round(void *context)
{
    struct note_taker *taker = context;
    taker->pause = LONGEST_PAUSE;
    run_locked(taker, take_turn);
    return taker->pause;
}

static void note_at_marker(void *context)
{
    struct note_taker *taker = context;
    if (run_now(taker->run) < allowed_from(&taker->for_markers))
        return;
    admit_newcomers(taker);
    for (size_t i = 0; i < taker->subject_count; i++) {
        if (strcmp(taker->subjects[i].track.lineage, taker->served_lineage) == 0) {
            look_at(taker, &taker->subjects[i], true);
            break;
        }
    }
}

void note_taker_serve(struct note_taker *taker, const char *lineage)
{
    if (!taker)
        return;
    taker->served_lineage = lineage;
    run_locked(taker, note_at_marker);
}

struct note_taker *note_taker_create(const struct run *run)
{
    if (!options_keep_only_statistics(&run->options))
        return NULL;
    struct note_taker *taker = mem_zeroed(1, sizeof *taker);
    uint64_t limit = run->options.size_limit;
    taker->run = run;
    taker->allowance = (struct allowance){.one_in = 20, .burst = 40 * MILLISECOND};
    taker->for_markers = (struct allowance){.one_in = 20, .burst = 200 * MILLISECOND};
    pthread_mutex_init(&taker->lock, NULL);
    taker->worker = (struct worker){.bell = &taker->bell, .round = do_round, .context = taker};
    levels_file_init(&taker->levels, run->destination.directory,
                     limit ? MIN(limit / SHARE_OF_LIMIT, LEVELS_ROOM) : LEVELS_ROOM,
                     &run->tree->size_used);
    roster_open(&taker->roster, run->destination.directory);
    return taker;
}

void note_taker_start(struct note_taker *taker)
{
    if (!taker)
        return;
    /* A forked child may have mapped the tree anew. */
    taker->levels.size_used = &taker->run->tree->size_used;
    taker->worker.stopping = false;
    worker_start(&taker->worker);
}

void note_taker_wake(struct note_taker *taker)
{
    if (taker)
        doorbell_ring(&taker->bell);
}

static void look_at_all(void *context)
{
    struct note_taker *taker = context;
    admit_newcomers(taker);
    for (size_t i = taker->subject_count; i-- > 0;)
        look_at(taker, &taker->subjects[i], false);
}

bool note_taker_finish(struct note_taker *taker)
{
    if (!taker)
        return true;
    worker_stop(&taker->worker);
    taker->worker.started = false;
    run_locked(taker, look_at_all);
    return !taker->worker.lacked_memory;
}
