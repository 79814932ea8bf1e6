#include "analyzer/replay/shutdown.h"

#include "analyzer/replay/statistics.h"
#include "analyzer/replay/trends.h"
#include "experiments/base/number_text.h"
#include "experiments/read/levels.h"
#include "experiments/read/markers.h"

#include <stdlib.h>

/* In nanoseconds. A process waits at a marker until `collect` has noted its levels. */
#define LONGEST_WAIT_FOR_NOTE UINT64_C(200000000)
#define USUAL_TEARDOWN UINT64_C(2000000000)
/* In bytes. A teardown leaves far less. */
#define LEAST_NOTABLE_RISE (1 << 20)

/* The last one: a host may start its interpreter again. */
static uint64_t marker_time(const struct exp_process *source)
{
    size_t count;
    uint64_t time = 0;
    struct exp_marker *markers = exp_markers_read(source, &count);
    for (size_t i = 0; i < count; i++)
        time = strcmp(markers[i].label, SHUTDOWN_LABEL) == 0 ? markers[i].time : time;
    free(markers);
    return time;
}

static void move_to_notes(struct family *family, struct experiment *experiment)
{
    struct exp_level_notes *notes = exp_level_notes_open(experiment);
    for (const struct exp_level_note *note; (note = exp_level_notes_next(notes));) {
        struct member *member = family_member(family, note->process);
        if (!member->awaits_shutdown_note || note->time < member->shutdown_time)
            continue;
        member->awaits_shutdown_note = false;
        if (note->time - member->shutdown_time <= LONGEST_WAIT_FOR_NOTE)
            member->shutdown_time = note->time;
    }
    exp_level_notes_close(notes);
}

void shutdowns_find(struct family *family, struct experiment *experiment)
{
    bool needs_notes = false;
    for (size_t i = 0; i < experiment->process_count; i++) {
        const struct exp_process *source = experiment->processes[i];
        struct member *member = family_member(family, source);
        if (!member->shutdown_time && member->state != MEMBER_ENDED &&
            exp_has_parameter(source, "script", "on")) {
            member->shutdown_time = marker_time(source);
            member->awaits_shutdown_note = member->shutdown_time && exp_stats_is_all(source);
        }
        needs_notes |= member->awaits_shutdown_note && member->state != MEMBER_ENDED;
    }
    if (needs_notes)
        move_to_notes(family, experiment);
}

uint64_t shutdowns_asked_for(const struct selection *selection, struct family *family,
                             const struct experiment *experiment)
{
    uint64_t last = 0;
    if (!selection->at || strcmp(selection->at, SHUTDOWN_LABEL) != 0)
        return 0;
    for (size_t i = 0; i < experiment->process_count; i++)
        if (selection_has_process(selection, experiment->processes[i]))
            last = MAX(last, family_member(family, experiment->processes[i])->shutdown_time);
    return last;
}

/* A host that goes on for long after its interpreter is judged like any other program. */
static bool outlives_interpreter(const struct member *member)
{
    uint64_t time = member->shutdown_time;
    uint64_t before = time - MIN(time, member->source->control.start_time);
    return member->last_seen - MIN(member->last_seen, time) > MAX(before, USUAL_TEARDOWN);
}

void shutdown_reach(struct member *member, uint64_t time)
{
    struct process_heap *heap = member->heap;
    if (!member->shutdown_time || time <= member->shutdown_time || heap->has_shut_down)
        return;
    const struct selection *selection = heap->model->selection;
    if (!member->ends_at_shutdown &&
        (selection->at || selection->to || outlives_interpreter(member) ||
         heap->stretches.from >= model_time(heap, member->shutdown_time)))
        return;
    heap->has_shut_down = true;
    /* Ruby's module has just forced a full collection; node's forces none. */
    heap->collections.was_complete = !heap->is_node;
    heap_publish_trends(heap, member->shutdown_time);
    statistics_shut_down(member->statistics, member->shutdown_time);
    if (member->ends_at_shutdown)
        return;
    heap->shutdown_origin_count = heap->origin_count;
    heap->at_shutdown = mem_zeroed(heap->origin_count, sizeof *heap->at_shutdown);
    for (size_t i = 0; i < heap->origin_count; i++)
        heap->at_shutdown[i] =
            (struct origin_state){heap->origins[i].live, origin_frees(&heap->origins[i])};
}

void shutdown_book(const struct member *member)
{
    const struct process_heap *heap = member->heap;
    struct model *model = heap->model;
    if (!heap->has_shut_down || member->ends_at_shutdown || heap->unseen)
        return;
    model->processes[member->process].has_shut_down = true;
    model->shutdown_count++;
    int64_t risen = 0;
    for (size_t i = 0; i < heap->origin_count; i++) {
        const struct origin *origin = &heap->origins[i];
        struct origin_state then =
            i < heap->shutdown_origin_count ? heap->at_shutdown[i] : (struct origin_state){0};
        if (origin_frees(origin) != then.frees)
            model_site_extras(model, origin->site)->teardown_frees +=
                origin_frees(origin) - then.frees;
        model_book_kept(model, origin->site, then.live, member->process);
        if (model->sites[origin->site].kind == EXP_KIND_MALLOC)
            risen += MAX(0, origin->live.bytes - then.live.bytes);
    }
    if (risen >= LEAST_NOTABLE_RISE)
        model_warn(model, "after_shutdown", true,
                   "a process went on to leave %s after its interpreter's shutdown, where verdicts "
                   "end; --from " SHUTDOWN_LABEL " judges that part",
                   text_bytes((uint64_t)risen).text);
}
