#include "analyzer/replay/estate.h"

#include "analyzer/replay/heap_forks.h"
#include "analyzer/replay/process_heap.h"

#include <stdlib.h>

struct heir {
    struct member *member;
    uint32_t fork; /* of the late process, by which it descends */
    bool owns_any;
    uint64_t share[EXP_KIND_COUNT]; /* bytes */
};

struct estate {
    struct member *late;
    uint64_t time;      /* of its end */
    struct heir *heirs; /* the oldest first */
    size_t heir_count;
    /* The addresses that the oldest heir may have no copy of. It gets all others unseen. */
    struct id_map doubtful[EXP_KIND_COUNT];
};

static uint64_t level_of(const struct estate *estate, enum exp_kind kind)
{
    return estate->late->heap->model->processes[estate->late->process].levels[kind].live;
}

static void change_level(struct member *member, enum exp_kind kind, uint64_t change, uint64_t time)
{
    struct process_heap *heap = member->heap;
    struct model_process *process = &heap->model->processes[member->process];
    level_raise(&process->levels[kind], change, model_time(heap, time));
    process->passed_bytes = member->passed[EXP_KIND_MALLOC];
}

static void set_share(struct heir *heir, enum exp_kind kind, uint64_t share, uint64_t time)
{
    uint64_t change = share - heir->share[kind];
    heir->share[kind] = share;
    heir->member->passed[kind] += change;
    if (heir->member->state == MEMBER_RUNNING)
        change_level(heir->member, kind, change, time);
}

/* Of a block that was allocated after so many forks. NULL if nobody has a copy. */
static struct heir *owner_of(const struct estate *estate, enum exp_kind kind, uint64_t address,
                             uint32_t forks)
{
    for (struct heir *heir = estate->heirs; heir < estate->heirs + estate->heir_count; heir++)
        if (forks < heir->fork && !member_has_released(heir->member, estate->late, kind, address))
            return heir;
    return NULL;
}

static void share_out(struct estate *estate, enum exp_kind kind, const struct ending *ending)
{
    struct process_heap *heap = estate->late->heap;
    struct id_map *doubtful = &estate->doubtful[kind];
    uint64_t *shares = mem_zeroed(estate->heir_count, sizeof *shares), seen = 0;
    member_list_released(estate->heirs[0].member, estate->late, kind, doubtful);
    for (size_t i = 0; i < doubtful->capacity; i++) {
        struct live_block block;
        uint64_t address = doubtful->slots[i].key;
        if (!doubtful->slots[i].value || !process_heap_find(heap, kind, address, &block) ||
            block.address != address)
            continue;
        struct heir *owner = owner_of(estate, kind, address, block.forks);
        if (!owner) {
            heap_let_go(heap, kind, address, block.size, ending);
            continue;
        }
        uint64_t bytes = block.hidden ? 0 : (uint64_t)block.amount.bytes;
        owner->owns_any = true;
        shares[owner - estate->heirs] += bytes;
        seen += bytes;
    }
    estate->heirs[0].owns_any = true;
    shares[0] += level_of(estate, kind) - seen;
    for (size_t i = 0; i < estate->heir_count; i++)
        set_share(&estate->heirs[i], kind, shares[i], ending->time);
    free(shares);
}

static void add_heir(struct estate *estate, struct member *member, uint32_t fork)
{
    *MEM_APPEND(estate->heirs, estate->heir_count) = (struct heir){.member = member, .fork = fork};
    *MEM_APPEND(member->claims, member->claim_count) = estate;
}

static int oldest_first(const void *left, const void *right)
{
    const struct member *a = ((const struct heir *)left)->member,
                        *b = ((const struct heir *)right)->member;
    if (a->fork_time != b->fork_time)
        return a->fork_time > b->fork_time ? 1 : -1;
    return (a->source->index > b->source->index) - (a->source->index < b->source->index);
}

static void find_heirs(struct estate *estate)
{
    struct heir *waiting = NULL;
    size_t count = 0;
    MEM_APPEND(waiting, count)->member = estate->late;
    while (count) {
        struct heir next = waiting[--count];
        if (next.member->state != MEMBER_ENDED)
            add_heir(estate, next.member, next.fork);
        for (size_t i = 0; next.member->heap && i < next.member->child_count; i++) {
            struct member *child = next.member->children[i];
            *MEM_APPEND(waiting, count) =
                (struct heir){.member = child, .fork = next.fork ? next.fork : child->fork};
        }
    }
    free(waiting);
    if (estate->heir_count)
        qsort(estate->heirs, estate->heir_count, sizeof *estate->heirs, oldest_first);
}

struct young_blocks {
    uint32_t fork;
    struct id_map *addresses;
};

static void note_if_young(void *context, const struct live_block *block)
{
    const struct young_blocks *young = context;
    if (block->forks >= young->fork)
        id_map_put(young->addresses, block->address, true);
}

void estate_create(struct member *late, const struct ending *ending)
{
    struct estate *estate = late->estate = mem_zeroed(1, sizeof *estate);
    estate->late = late;
    estate->time = ending->time;
    find_heirs(estate);
    for (enum exp_kind kind = 0; estate->heir_count && kind < EXP_KIND_COUNT; kind++) {
        heap_each_block(late->heap, kind, note_if_young,
                        &(struct young_blocks){late->heap->open_forks[0], &estate->doubtful[kind]});
        share_out(estate, kind, ending);
    }
    if (member_is_outlived(late))
        heap_class_all(late->heap, REACH_UNKNOWN);
}

void estate_destroy(struct estate *estate)
{
    if (!estate)
        return;
    for (size_t kind = 0; kind < EXP_KIND_COUNT; kind++)
        id_map_clear(&estate->doubtful[kind]);
    free(estate->heirs);
    free(estate);
}

static struct heir *heir_in(const struct estate *estate, const struct member *member)
{
    struct heir *heir = estate->heirs;
    while (heir->member != member)
        heir++;
    return heir;
}

void heir_join(struct member *child)
{
    const struct member *parent = child->parent;
    for (size_t i = 0; i < parent->claim_count; i++)
        add_heir(parent->claims[i], child, heir_in(parent->claims[i], parent)->fork);
}

void heir_begin(struct member *member, uint64_t time)
{
    for (enum exp_kind kind = 0; kind < EXP_KIND_COUNT; kind++)
        change_level(member, kind, member->passed[kind], time);
}

void heir_end(struct member *member, const struct ending *ending)
{
    for (size_t i = 0; i < member->claim_count; i++) {
        struct estate *estate = member->claims[i];
        struct heir *heir = heir_in(estate, member), *end = estate->heirs + --estate->heir_count;
        bool hands_on = heir->owns_any && estate->heir_count;
        for (enum exp_kind kind = 0; kind < EXP_KIND_COUNT; kind++)
            set_share(heir, kind, 0, ending->time);
        memmove(heir, heir + 1, (size_t)(end - heir) * sizeof *heir);
        for (enum exp_kind kind = 0; hands_on && kind < EXP_KIND_COUNT; kind++)
            share_out(estate, kind, ending);
    }
    free(member->claims);
    member->claims = NULL;
    member->claim_count = 0;
}

static bool owns(const struct member *member, const struct estate *estate, enum exp_kind kind,
                 uint64_t address, uint32_t forks)
{
    const struct heir *owner = owner_of(estate, kind, address, forks);
    return owner && owner->member == member;
}

static struct estate *find_owned(const struct member *member, enum exp_kind kind, uint64_t address,
                                 struct live_block *block)
{
    for (size_t i = 0; i < member->claim_count; i++)
        if (process_heap_find(member->claims[i]->late->heap, kind, address, block) &&
            owns(member, member->claims[i], kind, block->address, block->forks))
            return member->claims[i];
    return NULL;
}

struct process_heap *heir_find(const struct member *member, uint64_t address)
{
    for (size_t i = 0; i < member->claim_count; i++) {
        struct process_heap *heap = member->claims[i]->late->heap;
        const struct block *block = live_table_find(&heap->spaces[EXP_KIND_MALLOC].blocks, address);
        if (block && owns(member, member->claims[i], EXP_KIND_MALLOC, address,
                          heap->cohorts[block->cohort].forks))
            return heap;
    }
    return NULL;
}

void heir_prefetch(const struct member *member, uint64_t address)
{
    for (size_t i = 0; i < member->claim_count; i++)
        live_table_prefetch(&member->claims[i]->late->heap->spaces[EXP_KIND_MALLOC].blocks,
                            address);
}

bool heir_release(struct member *member, const Heap_packet *packet)
{
    enum exp_kind kind = exp_flags_kind(packet->flags);
    struct live_block block;
    struct estate *estate = find_owned(member, kind, released_address(packet), &block);
    /* The frees in live statistics are taken in late. */
    if (!estate || packet->time < estate->time)
        return false;
    struct heir *heir = heir_in(estate, member);
    uint64_t before = level_of(estate, kind);
    process_heap_release_by_heir(estate->late->heap, packet, estate->heir_count == 1);
    uint64_t freed = MIN(heir->share[kind], before - level_of(estate, kind));
    set_share(heir, kind, heir->share[kind] - freed, packet->time);
    return !block.hidden;
}
