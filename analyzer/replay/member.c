#include "analyzer/replay/member.h"

#include "analyzer/replay/gaps.h"
#include "analyzer/replay/heap_forks.h"
#include "experiments/read/statistics.h"

static bool has_released_any(const struct member *member)
{
    for (size_t kind = 0; kind < EXP_KIND_COUNT; kind++)
        if (member->released[kind].count)
            return true;
    return false;
}

void member_adopt(struct member *parent, struct member *child)
{
    *MEM_APPEND(parent->children, parent->child_count) = child;
    child->fork = heap_open_fork(parent->heap);
    child->depth = parent->depth + 1;
    bool is_releaser = has_released_any(parent);
    child->releaser = is_releaser ? parent : parent->releaser;
    child->releaser_fork = is_releaser ? child->fork : parent->releaser_fork;
}

void member_note_release(struct member *member, enum exp_kind kind, uint64_t address)
{
    if (!id_map_get(&member->released[kind], address))
        id_map_put(&member->released[kind], address, member->heap->forks + UINT64_C(1));
}

bool member_has_released(const struct member *member, const struct member *ancestor,
                         enum exp_kind kind, uint64_t address)
{
    for (uint64_t fork = UINT64_MAX; member && member->depth > ancestor->depth;
         fork = member->releaser_fork, member = member->releaser) {
        uint64_t next_fork = id_map_get(&member->released[kind], address);
        if (next_fork && next_fork <= fork)
            return true;
    }
    return false;
}

void member_list_released(const struct member *member, const struct member *ancestor,
                          enum exp_kind kind, struct id_map *set)
{
    for (; member && member->depth > ancestor->depth; member = member->releaser)
        for (size_t i = 0; i < member->released[kind].capacity; i++)
            if (member->released[kind].slots[i].value)
                id_map_put(set, member->released[kind].slots[i].key, true);
}

struct visit {
    const struct member *member, *ancestor;
    enum exp_kind kind;
    live_block_visitor *visit;
    void *context;
};

static void visit_if_kept(void *context, const struct live_block *block)
{
    const struct visit *visit = context;
    if (!member_has_released(visit->member, visit->ancestor, visit->kind, block->address))
        visit->visit(visit->context, block);
}

void member_each_inherited(const struct member *member, enum exp_kind kind,
                           live_block_visitor *visit, void *context)
{
    for (const struct member *child = member; child->fork; child = child->parent)
        heap_each_forked(child->parent->heap, child->fork, kind, visit_if_kept,
                         &(struct visit){member, child->parent, kind, visit, context});
}

bool member_knows_heritage(const struct member *member)
{
    for (; member->fork; member = member->parent)
        if (gap_in_blocks(member->parent->source) || exp_stats_is_all(member->parent->source))
            return false;
    return !process_was_forked(member->source);
}
