#include "analyzer/query/holders.h"

#include <stdlib.h>

enum { SHARED = 0, OBJECT_SHIFT = 47, ROLE_SHIFT = 32 };
#define NO_GLOBAL (UINT64_C(1) << 63)

/* Takes the name. Equal holders of several processes are one. */
static uint32_t find_holder(struct holders *holders, struct holder holder, char *name)
{
    struct string_set *strings = &holders->found->model->tree.strings;
    holder.name = string_set_intern(strings, name);
    holder.object = string_set_intern(strings, holder.object);
    char *key = mem_format("%d %p %s", holder.kind, (const void *)holder.object, name);
    size_t index = string_set_add(&holders->keys, key);
    if (index == holders->count)
        *MEM_APPEND(holders->items, holders->count) = holder;
    free(key);
    free(name);
    return (uint32_t)index;
}

static uint32_t find_thread_holder(struct holders *holders, enum holder_kind kind, uint32_t thread)
{
    const char *part = kind == HOLDER_STACK ? "stack" : "thread-local storage";
    return find_holder(holders, (struct holder){.kind = kind},
                       thread ? mem_format("%s of thread %u", part, thread)
                              : mem_format("%s of an ended thread", part));
}

static uint32_t find_mapping_holder(struct holders *holders, uint32_t site)
{
    struct findings *found = holders->found;
    const struct outline_line *place =
        outline_place(&found->outline, found->model->sites[site].stack);
    return find_holder(holders, (struct holder){.kind = HOLDER_MAPPING, .site = site},
                       place_described("mapping from ", &place->frame));
}

static uint32_t find_other_holder(struct holders *holders, const struct graph_root *root)
{
    if (root->role == EXP_ROLE_STACK || root->role == EXP_ROLE_REGISTER)
        return find_thread_holder(holders, HOLDER_STACK, root->owner);
    if (root->role == EXP_ROLE_THREAD_LOCAL)
        return find_thread_holder(holders, HOLDER_THREAD_LOCAL, root->owner);
    return find_holder(holders, (struct holder){.kind = HOLDER_OTHER},
                       mem_string(root->role == EXP_ROLE_BREAK           ? "memory from sbrk"
                                  : root->role == EXP_ROLE_EPOLL         ? "epoll's event data"
                                  : root->role == EXP_ROLE_CACHED_THREAD ? "libc's spare threads"
                                                                         : "unrecorded mappings"));
}

/* What one snapshot's roots have in common. */
struct naming {
    struct holders *holders;
    const struct model_scan *scan;
    struct sym_object **symbols; /* by object */
    struct id_map known;
};

static uint32_t holder_of_global(struct naming *naming, const struct graph_root *root)
{
    const struct exp_scan_object *object = &naming->scan->graph->layout.objects[root->owner];
    const char *name = sym_variable(naming->symbols[root->owner], root->address - object->bias);
    uint64_t key = (uint64_t)root->owner << OBJECT_SHIFT ^ (uintptr_t)name;
    if (!id_map_get(&naming->known, key))
        id_map_put(&naming->known, key,
                   find_holder(naming->holders,
                               (struct holder){.kind = HOLDER_GLOBAL, .object = object->path},
                               name
                                   ? mem_string(name)
                                   : mem_format("nameless globals of %s", basename(object->path))));
    return (uint32_t)id_map_get(&naming->known, key);
}

static uint32_t holder_of(struct naming *naming, const struct graph_root *root)
{
    if (exp_role_is_data(root->role))
        return holder_of_global(naming, root);
    uint32_t site;
    bool is_mapped = root->role == EXP_ROLE_MAPPING &&
                     naming->scan->find_mapping(naming->scan, root->address, &site);
    uint64_t key =
        NO_GLOBAL | (is_mapped ? site : (root->role + UINT64_C(1)) << ROLE_SHIFT | root->owner);
    if (!id_map_get(&naming->known, key))
        id_map_put(&naming->known, key,
                   is_mapped ? find_mapping_holder(naming->holders, site)
                             : find_other_holder(naming->holders, root));
    return (uint32_t)id_map_get(&naming->known, key);
}

static uint32_t *name_roots(struct holders *holders, const struct model_scan *scan)
{
    const struct pointer_graph *graph = scan->graph;
    struct naming naming = {holders, scan, scan->find_symbols(scan), {0}};
    uint32_t *of_root = mem_zeroed(graph->root_count, sizeof *of_root);
    for (size_t i = 0; i < graph->root_count; i++)
        of_root[i] = holder_of(&naming, &graph->roots[i]);
    free(naming.symbols);
    id_map_clear(&naming.known);
    return of_root;
}

/* An owner is 1 + a holder's index. It changes at most twice: to a holder, and then to SHARED. */
static void claim(uint32_t *owners, struct work_list *waiting, uint32_t block, uint32_t owner)
{
    if (owners[block] == owner || owners[block] == SHARED + 1)
        return;
    owners[block] = owners[block] ? SHARED + 1 : owner;
    work_list_add(waiting, block);
}

static uint32_t *find_owners(const struct pointer_graph *graph, const uint32_t *of_root)
{
    uint32_t *owners = mem_zeroed(graph->map.count, sizeof *owners);
    struct work_list waiting = {0};
    for (size_t i = 0; i < graph->root_count; i++) {
        claim(owners, &waiting, edge_target(graph->roots[i].edge), of_root[i] + 1);
        while (waiting.count) {
            uint32_t block = waiting.blocks[--waiting.count];
            for (const graph_edge *edge = edges_of(graph, block); edge < edges_of(graph, block + 1);
                 edge++)
                claim(owners, &waiting, edge_target(*edge), owners[block]);
        }
    }
    free(waiting.blocks);
    return owners;
}

static void add_retained(struct holders *holders, const struct model_scan *scan,
                         const uint32_t *owners)
{
    /* Without a baseline, only the new blocks are known to be growth. */
    bool counts_early = id_map_get(&holders->with_baseline, scan->process);
    for (uint32_t i = 0; i < scan->graph->map.count; i++) {
        const struct mapped_block *block = &scan->graph->map.blocks[i];
        bool is_selected = block->standing == STANDING_SELECTED;
        if (!owners[i] || !(is_selected || (counts_early && block->standing == STANDING_EARLY)))
            continue;
        struct holder *holder = &holders->items[owners[i] - 1];
        uint64_t size = block->size;
        holder->growth =
            (int64_t)((uint64_t)holder->growth + (scan->is_baseline ? 0 - size : size));
        if (is_selected && !scan->is_baseline) {
            holder->bytes += size;
            holder->blocks++;
        }
    }
}

static void take_snapshot(void *context, const struct model_scan *scan)
{
    struct holders *holders = context;
    if (scan->is_baseline)
        id_map_put(&holders->with_baseline, scan->process, holders->has_baseline = true);
    uint32_t *of_root = name_roots(holders, scan), *owners = find_owners(scan->graph, of_root);
    add_retained(holders, scan, owners);
    free(owners);
    if (!scan->is_baseline)
        hold_paths_add(&holders->paths, scan->graph, of_root);
    free(of_root);
}

struct holders *holders_create(struct findings *found, const struct string_list *subjects)
{
    struct holders *holders = mem_zeroed(1, sizeof *holders);
    holders->found = found;
    holders->paths = (struct hold_paths){found, .subjects = subjects};
    find_holder(holders, (struct holder){.kind = HOLDER_SHARED}, mem_string("[shared]"));
    model_listen(found->model,
                 (struct model_listener){.scanned = take_snapshot, .context = holders});
    return holders;
}

void holders_destroy(void *holders)
{
    struct holders *own = holders;
    hold_paths_deinit(&own->paths);
    string_set_clear(&own->keys);
    id_map_clear(&own->with_baseline);
    free(own->items);
    free(own);
}

static int compare_holders(const void *left, const void *right, void *context)
{
    const struct holders *holders = context;
    const struct holder *a = &holders->items[*(const uint32_t *)left];
    const struct holder *b = &holders->items[*(const uint32_t *)right];
    if (holders->has_baseline && a->growth != b->growth)
        return a->growth > b->growth ? -1 : 1;
    return a->bytes != b->bytes ? (a->bytes > b->bytes ? -1 : 1) : strcmp(a->name, b->name);
}

uint32_t *holders_ranked(const struct holders *holders, size_t *count)
{
    uint32_t *order = mem_zeroed(holders->count, sizeof *order);
    *count = 0;
    for (uint32_t i = 0; i < holders->count; i++)
        if (holders->items[i].blocks || holders->items[i].growth)
            order[(*count)++] = i;
    qsort_r(order, *count, sizeof *order, compare_holders, (void *)holders);
    return order;
}
