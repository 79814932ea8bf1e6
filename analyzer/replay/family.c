#include "analyzer/replay/family.h"

#include "analyzer/replay/attached.h"
#include "analyzer/replay/estate.h"
#include "analyzer/replay/heap_forks.h"
#include "analyzer/replay/pedigree.h"
#include "analyzer/replay/process_heap.h"

#include <stdlib.h>

#define LONGEST_BRIEF_LIFE UINT64_C(1000000000)
enum { SHORT_WHILES_IN_A_RUN = 4 };

struct family {
    struct model *model;
    struct experiment *experiment;
    uint64_t start_time, latest_time;
    struct member **members; /* numbered like the experiment's processes */
    size_t member_count;
    /* Those with a parent; from `next_fork` on, by the time of their fork. */
    struct member **forked;
    size_t forked_count, next_fork;
    struct pedigree pedigree;
};

struct family *family_create(struct model *model, struct experiment *experiment,
                             uint64_t start_time)
{
    struct family *family = mem_zeroed(1, sizeof *family);
    *family = (struct family){.model = model, .experiment = experiment, .start_time = start_time};
    return family;
}

struct member *family_member(struct family *family, const struct exp_process *source)
{
    while (family->member_count <= source->index) {
        struct member *member = mem_zeroed(1, sizeof *member);
        member->source = family->experiment->processes[family->member_count];
        *MEM_APPEND(family->members, family->member_count) = member;
    }
    return family->members[source->index];
}

static void place(struct family *family, struct member *member)
{
    member->is_placed = true;
    member->is_selected = selection_has_process(family->model->selection, member->source);
    struct exp_process *parent = pedigree_parent(&family->pedigree, member->source);
    if (!parent)
        return;
    member->parent = family_member(family, parent);
    member->fork_time = pedigree_fork_time(parent, member->source);
    member->parent->last_seen = MAX(member->parent->last_seen, member->fork_time + 1);
    *MEM_APPEND(family->forked, family->forked_count) = member;
}

static int by_fork_time(const void *left, const void *right)
{
    const struct member *a = *(struct member *const *)left, *b = *(struct member *const *)right;
    if (a->fork_time != b->fork_time)
        return a->fork_time > b->fork_time ? 1 : -1;
    return (a->source->index > b->source->index) - (a->source->index < b->source->index);
}

static void relate_members(struct family *family)
{
    for (size_t i = family->forked_count; i-- > 0;) {
        struct member *child = family->forked[i], *parent = child->parent;
        parent->line_seen = MAX(parent->line_seen, child->line_seen);
        parent->has_selected_below |= child->is_selected || child->has_selected_below;
    }
    for (size_t i = 0; i < family->forked_count; i++) {
        struct member *child = family->forked[i], *parent = child->parent;
        child->has_selected_above = parent->is_selected || parent->has_selected_above;
    }
}

/* A server loads, and then forks the processes that serve: all that it did before is start-up. */
static void end_start_up(struct member *child)
{
    struct process_heap *heap = child->parent->heap;
    uint64_t age = child->fork_time - MIN(child->fork_time, heap->source->control.start_time);
    uint64_t life = child->line_seen - MIN(child->line_seen, child->fork_time);
    if (life / 2 > age && !heap->stretches.lacks_start_up &&
        heap->stretches.from == heap->window_start)
        heap->stretches.from = MAX(heap->window_start, model_time(heap, child->fork_time));
}

void family_renew(struct family *family)
{
    const struct experiment *experiment = family->experiment;
    for (size_t i = 0; i < experiment->process_count; i++) {
        const struct exp_process *source = experiment->processes[i];
        struct member *member = family_member(family, source);
        if (!member->is_placed && (source->has_started || !source->running))
            place(family, member);
        member->last_seen = MAX(member->last_seen, source->running ? experiment->refresh_time
                                                                   : source->control.end_time);
        if (process_was_detached(source))
            member->last_seen = MAX(member->last_seen, source->stop.time);
        member->line_seen = member->last_seen;
        family->latest_time = MAX(family->latest_time, member->last_seen);
    }
    if (family->next_fork < family->forked_count)
        qsort(family->forked + family->next_fork, family->forked_count - family->next_fork,
              sizeof(struct member *), by_fork_time);
    relate_members(family);
    for (size_t i = 0; i < family->next_fork; i++)
        if (family->forked[i]->parent->state == MEMBER_RUNNING)
            end_start_up(family->forked[i]);
}

bool family_needs(const struct member *member)
{
    return member->is_selected || member->has_selected_below || member->has_selected_above;
}

static uint64_t short_while(const struct family *family)
{
    return (family->latest_time - MIN(family->latest_time, family->start_time)) /
           SHORT_WHILES_IN_A_RUN;
}

bool family_is_bygone(const struct family *family, const struct member *member)
{
    return family->experiment->running
               ? !member->source->running
               : member->last_seen < family->start_time + short_while(family);
}

bool family_is_brief(const struct family *family, const struct member *member, uint64_t end_time)
{
    const struct exp_process *source = member->source;
    uint64_t life = end_time - MIN(end_time, source->control.start_time);
    return life < MIN(LONGEST_BRIEF_LIFE, short_while(family)) &&
           source->pid != family->experiment->processes[0]->pid &&
           !family->model->selection->processes.count;
}

uint64_t family_next_time(const struct family *family)
{
    return family->next_fork < family->forked_count ? family->forked[family->next_fork]->fork_time
                                                    : EXP_TIME_NEVER;
}

static void take_fork(struct family *family, struct member *child)
{
    struct member *parent = child->parent;
    if (child->state != MEMBER_UNBORN || parent->state != MEMBER_RUNNING)
        return;
    child->state = MEMBER_FORKED;
    child->inherited_bytes = process_held_bytes(&family->model->processes[parent->process]) +
                             parent->heap->spaces[EXP_KIND_MALLOC].hidden_bytes;
    member_adopt(parent, child);
    heir_join(child);
    end_start_up(child);
}

void family_reach(struct family *family, uint64_t time)
{
    while (family_next_time(family) < time)
        take_fork(family, family->forked[family->next_fork++]);
}

/* Only a free that finds a block tells its size. */
static uint64_t inherited_size(const struct member *member, uint64_t address)
{
    struct live_block block;
    for (const struct member *child = member; child->fork; child = child->parent)
        if (process_heap_find(child->parent->heap, EXP_KIND_MALLOC, address, &block) &&
            block.forks < child->fork &&
            !member_has_released(member, child->parent, EXP_KIND_MALLOC, address))
            return (uint64_t)block.amount.bytes;
    return 0;
}

static enum inherited_release release_inherited(void *context, const Heap_packet *packet)
{
    struct member *member = context;
    enum exp_kind kind = exp_flags_kind(packet->flags);
    uint64_t address = released_address(packet);
    uint64_t *inherited = &member->heap->model->processes[member->process].inherited_bytes;
    uint64_t size = kind == EXP_KIND_MALLOC ? inherited_size(member, address) : 0;
    *inherited -= MIN(*inherited, size);
    bool has_freed = heir_release(member, packet);
    member_note_release(member, kind, address);
    return has_freed ? RELEASED_BLOCK : size ? RELEASED_COPY : RELEASED_UNKNOWN;
}

void family_begin(struct family *family, struct member *member, uint32_t process, uint64_t time)
{
    if (member->parent)
        take_fork(family, member);
    member->state = MEMBER_RUNNING;
    member->process = process;
    member->heap = process_heap_create(family->model, process, member->source, family->start_time);
    member->heap->release_inherited = member->fork ? release_inherited : NULL;
    member->heap->family = member;
    family->model->processes[process].inherited_bytes = member->inherited_bytes;
    heir_begin(member, time);
}

static void bury(struct member *member, const struct ending *ending)
{
    estate_destroy(member->estate);
    heap_destroy(member->heap, ending);
    member->estate = NULL;
    member->heap = NULL;
    free(member->listed_releases.items);
    free(member->first_reading);
    for (size_t kind = 0; kind < EXP_KIND_COUNT; kind++)
        id_map_clear(&member->released[kind]);
}

void family_end(struct member *member, const struct ending *ending)
{
    heap_close(member->heap);
    if (!ending->is_unfinished)
        heir_end(member, ending);
    member->state = MEMBER_ENDED;
    if (ending->is_unfinished)
        return;
    if (member->heap->open_fork_count)
        estate_create(member, ending);
    while (member && member->state == MEMBER_ENDED && !member->heap->open_fork_count &&
           !member->heap->model->processes[member->process].is_unfinished) {
        bury(member, ending);
        if (member->fork)
            heap_close_fork(member->parent->heap, member->fork);
        member = member->fork ? member->parent : NULL;
    }
}

void family_destroy(struct family *family, uint64_t time)
{
    for (size_t i = 0; i < family->member_count; i++) {
        struct member *member = family->members[i];
        if (member->heap) {
            struct model_process *process = &family->model->processes[member->process];
            process->is_unfinished = true;
            family->model->has_unfinished |= !process->hidden;
            bury(member, &(struct ending){member->process, time, CHANGE_LEAKED, true});
        }
        free(member->claims);
        free(member->children);
        free(member);
    }
    pedigree_deinit(&family->pedigree);
    free(family->members);
    free(family->forked);
    free(family);
}
