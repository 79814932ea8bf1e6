#include "analyzer/top/caller_tree.h"

#include <stdlib.h>

/* A branch starts open if it leads among its siblings, or has this part of the place's figure. */
#define NOTABLE_SHARE 0.1
/* All do in a tree of so few nodes. */
enum { FEW_NODES = 16 };

/* The place's sites, laid out so that those which came through a node lie side by side. */
struct layout {
    uint32_t *sites;
    struct span {
        uint32_t first, count;
        uint32_t filled;
        uint32_t first_child, next_sibling; /* or PATH_ROOT */
    } * spans;                              /* by node */
};

void caller_tree_init(struct caller_tree *tree, uint32_t place)
{
    *tree = (struct caller_tree){
        .place = place,
        .paths = {.grain = BY_LINE, .from_places = true, .skips_interpreter = true}};
}

void caller_tree_deinit(struct caller_tree *tree)
{
    free(tree->lines);
    free(tree->branches);
    path_tree_deinit(&tree->paths);
    id_map_clear(&tree->last_nodes);
    id_map_clear(&tree->folds);
}

struct source_frame caller_tree_frame(const struct caller_tree *tree, const struct findings *found,
                                      uint32_t node)
{
    return found->outline.lines[tree->paths.nodes[node].line].frame;
}

static enum ownership ownership_of(const struct caller_tree *tree, struct findings *found,
                                   uint32_t node)
{
    struct source_frame frame = caller_tree_frame(tree, found, node);
    return own_code_of(&found->outline.own, &frame);
}

bool caller_tree_is_own(const struct caller_tree *tree, struct findings *found, uint32_t node)
{
    return ownership_of(tree, found, node) == (tree->has_own_code ? OWN : OWN_BY_DEFAULT);
}

static uint32_t last_node_of(struct caller_tree *tree, struct findings *found, uint32_t site)
{
    uint64_t known = id_map_get(&tree->last_nodes, site);
    if (known)
        return (uint32_t)known - 1;
    size_t earlier_nodes = path_tree_size(&tree->paths);
    uint32_t node = path_tree_add(&tree->paths, found, site);
    id_map_put(&tree->last_nodes, site, node + 1);
    for (size_t i = earlier_nodes; i < tree->paths.count && !tree->has_own_code; i++)
        tree->has_own_code = ownership_of(tree, found, (uint32_t)i) == OWN;
    return node;
}

static struct layout lay_out(struct caller_tree *tree, const struct watch *watch)
{
    const struct place_table *table = &watch->places;
    const struct place *place = &table->places[tree->place];
    for (uint32_t i = place->last_site; i; i = table->sites[i - 1].previous)
        last_node_of(tree, watch->found, i - 1);
    size_t node_count = path_tree_size(&tree->paths);
    struct span *spans = mem_zeroed(node_count, sizeof *spans);
    for (uint32_t i = place->last_site; i; i = table->sites[i - 1].previous)
        spans[last_node_of(tree, watch->found, i - 1)].count++;
    for (size_t node = node_count - 1; node > PATH_ROOT; node--)
        spans[tree->paths.nodes[node].parent].count += spans[node].count;
    for (uint32_t node = PATH_ROOT + 1; node < node_count; node++) {
        struct span *span = &spans[node], *parent = &spans[tree->paths.nodes[node].parent];
        span->first = parent->first + parent->filled;
        parent->filled += span->count;
        span->next_sibling = parent->first_child;
        parent->first_child = node;
    }
    uint32_t *sites = mem_zeroed(place->site_count, sizeof *sites);
    for (uint32_t i = place->last_site; i; i = table->sites[i - 1].previous) {
        struct span *span = &spans[last_node_of(tree, watch->found, i - 1)];
        sites[span->first + span->filled++] = i - 1;
    }
    return (struct layout){sites, spans};
}

/* The branches that are still to be listed, the next one last. */
struct agenda {
    struct caller_branch *branches;
    size_t count;
    const struct watch *watch;
    enum order order;
    struct layout layout;
    double notable_value;
};

static enum fold fold_of(struct caller_tree *tree, const struct agenda *agenda,
                         const struct top_row *row, bool leads)
{
    if (agenda->layout.spans[row->id].first_child == PATH_ROOT)
        return FOLD_NEEDLESS;
    /* Decided once, so that lines do not come and go as the figures move. */
    enum fold fold = (enum fold)id_map_get(&tree->folds, row->id);
    if (fold == FOLD_UNDECIDED) {
        double value = (double)row->values[agenda->order];
        bool matters = leads || tree->paths.count <= FEW_NODES ||
                       (value > 0 && value >= agenda->notable_value);
        fold = matters || tree->opens_all ? FOLD_OPEN : FOLD_CLOSED;
        id_map_put(&tree->folds, row->id, fold);
    }
    return fold;
}

static void schedule_callers(struct caller_tree *tree, struct agenda *agenda, uint32_t node,
                             uint32_t depth)
{
    const struct span *spans = agenda->layout.spans;
    struct top_row *callers = NULL;
    size_t count = 0;
    for (uint32_t child = spans[node].first_child; child; child = spans[child].next_sibling)
        *MEM_APPEND(callers, count) = top_row_of_sites(
            agenda->watch, child, agenda->layout.sites + spans[child].first, spans[child].count);
    top_rows_sort(callers, count, agenda->order);
    while (count-- > 0)
        *MEM_APPEND(agenda->branches, agenda->count) = (struct caller_branch){
            callers[count], depth, fold_of(tree, agenda, &callers[count], count == 0)};
    free(callers);
}

static void list_branch(struct caller_tree *tree, struct agenda *agenda,
                        struct caller_branch branch)
{
    const struct span *spans = agenda->layout.spans;
    uint32_t index = (uint32_t)tree->branch_count, node = branch.row.id;
    *MEM_APPEND(tree->branches, tree->branch_count) = branch;
    *MEM_APPEND(tree->lines, tree->line_count) = (struct caller_line){node, index};
    if (branch.fold != FOLD_OPEN)
        return;
    while (spans[node].first_child && spans[spans[node].first_child].count == spans[node].count) {
        node = spans[node].first_child;
        *MEM_APPEND(tree->lines, tree->line_count) = (struct caller_line){node, index};
    }
    schedule_callers(tree, agenda, node, branch.depth + 1);
}

void caller_tree_update(struct caller_tree *tree, const struct watch *watch, enum order order)
{
    tree->line_count = tree->branch_count = 0;
    struct agenda agenda = {
        .watch = watch,
        .order = order,
        .layout = lay_out(tree, watch),
        .notable_value = NOTABLE_SHARE * (double)top_row_of_place(watch, tree->place).values[order],
    };
    schedule_callers(tree, &agenda, PATH_ROOT, 0);
    while (agenda.count)
        list_branch(tree, &agenda, agenda.branches[--agenda.count]);
    free(agenda.branches);
    free(agenda.layout.sites);
    free(agenda.layout.spans);
}

void caller_tree_fold(struct caller_tree *tree, const struct caller_branch *branch, enum fold fold)
{
    id_map_put(&tree->folds, branch->row.id, fold);
}

void caller_tree_reset_folds(struct caller_tree *tree, bool opens_all)
{
    id_map_clear(&tree->folds);
    tree->opens_all = opens_all;
}
