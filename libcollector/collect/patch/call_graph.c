#include "libcollector/collect/patch/call_graph.h"

#include "experiments/base/memory.h"

#include <stdlib.h>

struct walk {
    const struct function_list *list;
    struct range_set *reached;
    const struct function **queue;
    size_t count;
    bool calls_out;
};

static void follow(void *context, uint64_t address, bool is_call)
{
    (void)is_call;
    struct walk *walk = context;
    const struct function *function = function_holding(walk->list, address);
    walk->calls_out |= !function && (!address || is_import_stub(walk->list->binary, address));
    if (!function || range_set_find(walk->reached, address))
        return;
    range_set_cover(walk->reached, function->address, function->size);
    *MEM_APPEND(walk->queue, walk->count) = function;
}

/* Returns whether it has met such a call. */
static bool search(struct walk walk, uint64_t address, bool ends_at_call_out)
{
    follow(&walk, address, true);
    for (size_t i = 0; i < walk.count && !(ends_at_call_out && walk.calls_out); i++)
        arch_each_branch(function_code(walk.list, walk.queue[i]), follow, &walk);
    free(walk.queue);
    return walk.calls_out;
}

void call_graph_reach(const struct function_list *list, uint64_t address, struct range_set *reached)
{
    search((struct walk){.list = list, .reached = reached}, address, false);
}

bool call_graph_calls_out(const struct function_list *list, uint64_t address)
{
    struct range_set reached = {0};
    bool calls_out = search((struct walk){.list = list, .reached = &reached}, address, true);
    range_set_clear(&reached, NULL, NULL);
    return calls_out;
}
