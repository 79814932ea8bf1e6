#include "analyzer/replay/observations.h"

#include "analyzer/replay/attached.h"
#include "analyzer/replay/footprints.h"
#include "analyzer/replay/listed_blocks.h"
#include "analyzer/replay/outside_watch.h"
#include "analyzer/replay/shutdown.h"
#include "analyzer/replay/statistics.h"

#include <stdlib.h>

enum { CLEAR_GROWTH = 32 }; /* a part of the size */

struct watched {
    struct footprint_watch footprints;
    struct outside_watch outside;
    /* Under live statistics: one that waits for the levels after it. */
    struct exp_memory_reading *held;
    uint64_t largest_size, largest_time; /* of all its readings; kept only for listeners */
};

struct observations {
    struct model *model;
    uint32_t index; /* in model->experiments */
    struct experiment *experiment;
    struct family *family;
    uint64_t start_time;
    struct exp_memory_readings *readings;
    struct exp_level_notes *notes;
    /* Read, but not yet due. */
    const struct exp_memory_reading *next_reading;
    const struct exp_level_note *next_note;
    struct watched *processes; /* numbered like the experiment's */
    size_t process_count;
    bool has_readings;
};

static struct model_experiment *own_experiment(const struct observations *own)
{
    return &own->model->experiments[own->index];
}

static uint64_t since_start(const struct observations *own, uint64_t time)
{
    return time - MIN(time, own->start_time);
}

static bool is_late(const struct observations *own, uint64_t time)
{
    return since_start(own, time) > own_experiment(own)->window.to;
}

static struct watched *watched_of(struct observations *own, const struct exp_process *source)
{
    while (own->process_count <= source->index)
        (void)MEM_APPEND(own->processes, own->process_count);
    return &own->processes[source->index];
}

static bool has_unseen_end(const struct exp_process *source)
{
    return !source->running && !source->control.end_time;
}

static void note_sign_of_life(struct observations *own, const struct exp_process *source,
                              uint64_t time)
{
    struct member *member = family_member(own->family, source);
    if (source->running || has_unseen_end(source))
        member->last_seen = MAX(member->last_seen, time + 1);
}

static void look_ahead(struct observations *own)
{
    struct exp_memory_readings *readings = exp_memory_readings_open(own->experiment);
    for (const struct exp_memory_reading *reading;
         (reading = exp_memory_readings_next(readings));) {
        note_sign_of_life(own, reading->process, reading->header.time);
        if (!is_late(own, reading->header.time) && !reading_counts_twice(reading))
            watched_of(own, reading->process)->footprints.last_before_moment = reading->header.time;
    }
    exp_memory_readings_close(readings);
    struct exp_level_notes *notes = exp_level_notes_open(own->experiment);
    for (const struct exp_level_note *note; (note = exp_level_notes_next(notes));)
        note_sign_of_life(own, note->process, note->time);
    exp_level_notes_close(notes);
}

static uint64_t size_without_profiler(const struct exp_reading_header *header)
{
    return exp_memory_resident(header) - header->resident[EXP_MEMORY_PROFILER];
}

static void find_largest_sizes(struct observations *own)
{
    struct exp_memory_readings *readings = exp_memory_readings_open(own->experiment);
    for (const struct exp_memory_reading *reading;
         (reading = exp_memory_readings_next(readings)) && !is_late(own, reading->header.time);) {
        struct watched *watched = watched_of(own, reading->process);
        if (size_without_profiler(&reading->header) > watched->largest_size) {
            watched->largest_size = size_without_profiler(&reading->header);
            watched->largest_time = reading->header.time;
        }
    }
    exp_memory_readings_close(readings);
}

static bool has_listener(const struct model *model)
{
    for (size_t i = 0; i < model->listener_count; i++)
        if (model->listeners[i].measured)
            return true;
    return false;
}

struct observations *observations_open(struct model *model, struct experiment *experiment,
                                       struct family *family, uint64_t start_time)
{
    struct observations *own = mem_zeroed(1, sizeof *own);
    *own = (struct observations){model, (uint32_t)model->experiment_count - 1, experiment, family,
                                 .start_time = start_time};
    own->readings = exp_memory_readings_open(experiment);
    own->notes = exp_level_notes_open(experiment);
    bool looks_ahead = model->selection->at;
    for (size_t i = 0; i < experiment->process_count; i++)
        looks_ahead |= has_unseen_end(experiment->processes[i]);
    if (looks_ahead)
        look_ahead(own);
    if (has_listener(model))
        find_largest_sizes(own);
    return own;
}

void observations_close(struct observations *observations)
{
    if (!observations)
        return;
    exp_memory_readings_close(observations->readings);
    exp_level_notes_close(observations->notes);
    for (size_t i = 0; i < observations->process_count; i++)
        outside_watch_deinit(&observations->processes[i].outside);
    free(observations->processes);
    free(observations);
}

void observations_renew(struct observations *observations)
{
    if (!observations->next_reading)
        observations->next_reading = exp_memory_readings_next(observations->readings);
    observations->has_readings |= observations->next_reading != NULL;
    if (!observations->next_note)
        observations->next_note = exp_level_notes_next(observations->notes);
    own_experiment(observations)->has_notes |= observations->next_note != NULL;
}

static uint64_t next_note_time(const struct observations *own)
{
    return own->next_note ? own->next_note->time : EXP_TIME_NEVER;
}

uint64_t observations_next_time(const struct observations *observations)
{
    const struct exp_memory_reading *reading = observations->next_reading;
    return MIN(reading ? reading->header.time : EXP_TIME_NEVER, next_note_time(observations));
}

static void show_reading(struct observations *own, struct member *member,
                         const struct exp_memory_reading *source)
{
    const struct window *window = &own_experiment(own)->window;
    struct model_reading reading = {
        .process = member->process,
        .time = MIN(since_start(own, source->header.time), window->to),
        .resident = size_without_profiler(&source->header),
        .source = source,
        .member = member,
    };
    struct outlook outlook = {
        .end = since_start(own, member->source->control.end_time),
        .is_there_then =
            member->source->running || since_start(own, member->last_seen) >= window->to,
        .is_bygone = family_is_bygone(own->family, member),
    };
    struct watched *watched = watched_of(own, member->source);
    reading.is_outgrown =
        source->header.time < watched->largest_time &&
        reading.resident + reading.resident / CLEAR_GROWTH < watched->largest_size;
    footprints_judge(&watched->footprints, own->model, &reading, outlook);
    MODEL_NOTIFY(own->model, measured, &reading);
}

void observations_catch_up(struct observations *observations, struct member *member,
                           bool has_new_levels)
{
    struct watched *watched = watched_of(observations, member->source);
    if (has_new_levels && member->statistics)
        outside_watch_judge(&watched->outside, member, NULL);
    else
        outside_watch_review(&watched->outside, member);
    if (watched->held)
        show_reading(observations, member, watched->held);
    free(watched->held);
    watched->held = NULL;
}

void observations_note_end(struct observations *observations, const struct member *member)
{
    const struct exp_process *source = member->source;
    struct model_process *process = &observations->model->processes[member->process];
    uint64_t end = since_start(observations, source->control.end_time);
    /* Without readings, the size of a process that was killed would be missing unnoticed. */
    if (observations->has_readings && !process->hidden && !process_was_detached(source) &&
        end >= own_experiment(observations)->window.from)
        footprints_note_mark(&watched_of(observations, source)->footprints, process,
                             source->highest_resident);
}

static bool is_after_detach(const struct exp_memory_reading *reading)
{
    const struct exp_process *source = reading->process;
    /* A very short span (-t) may end before the process joins, and its first reading counts. */
    uint64_t end = MAX(source->stop.time, source->control.start_time + 1);
    return reading->header.time > end && process_was_detached(source);
}

static void take_reading(struct observations *own, const struct exp_memory_reading *reading)
{
    struct member *member = family_member(own->family, reading->process);
    note_sign_of_life(own, reading->process, reading->header.time);
    if (member->state != MEMBER_RUNNING || own->model->processes[member->process].hidden ||
        reading_counts_twice(reading) || is_after_detach(reading))
        return;
    struct model_process *process = &own->model->processes[member->process];
    struct watched *watched = watched_of(own, reading->process);
    if (process->began_in_mid_life && !member->first_reading) {
        member->first_reading = mem_zeroed(1, sizeof *reading);
        *member->first_reading = *reading;
    }
    bool is_early = since_start(own, reading->header.time) < own_experiment(own)->window.from;
    footprints_note_size(&watched->footprints, process, &reading->header, is_early);
    if (is_early)
        return;
    outside_watch_measure(&watched->outside, member, reading);
    if (!member->statistics) {
        outside_watch_judge(&watched->outside, member, reading);
        show_reading(own, member, reading);
        return;
    }
    watched->held = mem_resize(watched->held, 1, sizeof *reading);
    *watched->held = *reading;
}

/* A reading between two notes is laid beside the higher level, or a heap that is growing would seem
 * to have free space. */
static void take_note(struct observations *own, const struct exp_level_note *note)
{
    struct member *member = family_member(own->family, note->process);
    note_sign_of_life(own, note->process, note->time);
    if (member->state != MEMBER_RUNNING || member_is_past(member, note->time))
        return;
    shutdown_reach(member, note->time);
    const struct model_process *process = &own->model->processes[member->process];
    if (note->level < process->levels[EXP_KIND_MALLOC].live - process->passed_bytes)
        observations_catch_up(own, member, false);
    statistics_take_note(member->statistics, note);
    listed_take_releases(member, note->time);
    observations_catch_up(own, member, true);
}

void observations_step(struct observations *observations)
{
    uint64_t time = observations_next_time(observations);
    bool late = is_late(observations, time);
    if (observations->next_note && time == next_note_time(observations)) {
        if (!late)
            take_note(observations, observations->next_note);
        observations->next_note = late ? NULL : exp_level_notes_next(observations->notes);
        return;
    }
    /* A marker's reading is taken just after it, and so still belongs to a window that has ended.
     */
    if (!late || (observations->next_reading->header.flags & EXP_READING_REQUESTED))
        take_reading(observations, observations->next_reading);
    observations->next_reading = late ? NULL : exp_memory_readings_next(observations->readings);
}
