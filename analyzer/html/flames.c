#include "analyzer/html/flames.h"

#include <stdlib.h>
#include <sys/param.h>

const char *const weight_keys[WEIGHT_SHOWN_COUNT] = {
    [WEIGHT_LIVE] = "live_bytes",     [WEIGHT_PEAK] = "peak_bytes",
    [WEIGHT_LEAKED] = "leaked_bytes", [WEIGHT_KEPT] = "shutdown_bytes",
    [WEIGHT_LOST] = "lost_bytes",     [WEIGHT_BYTES] = "bytes",
    [WEIGHT_ALLOCS] = "allocs",
};

struct weights weights_of(const struct figures *figures)
{
    return (struct weights){{
        [WEIGHT_LIVE] = figures->live_bytes,
        [WEIGHT_PEAK] = figures->peak_bytes,
        [WEIGHT_LEAKED] = figures->leaked_bytes,
        [WEIGHT_KEPT] = figures->has_shutdown ? figures->kept_bytes : 0,
        [WEIGHT_LOST] = figures->lost_bytes,
        [WEIGHT_BYTES] = figures->bytes,
        [WEIGHT_ALLOCS] = figures->allocs,
    }};
}

void weights_add(struct weights *sum, const struct weights *more)
{
    for (size_t i = 0; i < WEIGHT_COUNT; i++)
        sum->of[i] += more->of[i];
}

static int compare_shares(const void *left, const void *right, void *context)
{
    const double *shares = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return shares[a] != shares[b] ? (shares[a] < shares[b] ? 1 : -1) : (a > b) - (a < b);
}

uint32_t *weights_order(const struct weights *items, size_t count, const struct weights *totals)
{
    double *shares = mem_zeroed(count + 1, sizeof *shares);
    uint32_t *order = mem_zeroed(count + 1, sizeof *order);
    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
        for (size_t j = 0; j < WEIGHT_COUNT; j++)
            shares[i] = MAX(shares[i], (double)items[i].of[j] / (double)MAX(totals->of[j], 1));
    }
    qsort_r(order, count, sizeof *order, compare_shares, shares);
    free(shares);
    return order;
}

static void weigh_sites(struct flames *flames)
{
    size_t count;
    struct row *sites = site_rows(flames->found, &count);
    for (size_t i = 0; i < count; i++)
        flames->of_site[sites[i].index] = weights_of(&sites[i].figures);
    free(sites);
    const struct slices *slices = flames->found->slices;
    uint64_t *levels = mem_zeroed(flames->site_count + 1, sizeof *levels);
    for (size_t i = 0; i < slices->count; i++) {
        for (size_t j = 0; j < slices->items[i].changes.count; j++) {
            const struct byte_change *change = &slices->items[i].changes.items[j];
            uint64_t *highest = &flames->of_site[change->index].of[WEIGHT_HIGHEST];
            levels[change->index] += change->bytes;
            *highest = MAX(*highest, levels[change->index]);
        }
    }
    free(levels);
}

static void renew(struct weights **weights, size_t count)
{
    free(*weights);
    *weights = mem_zeroed(count + 1, sizeof **weights);
}

void flames_init(struct flames *flames, struct findings *found)
{
    *flames = (struct flames){
        .found = found,
        .calls = {.grain = BY_NAME, .skips_interpreter = true, .nameless = NAMELESS_JOINED},
    };
}

void flames_weigh(struct flames *flames)
{
    struct path_tree *calls = &flames->calls;
    while (flames->site_count < flames->found->model->site_count)
        *MEM_APPEND(flames->node_of_site, flames->site_count) = PATH_ROOT;
    for (uint32_t i = 0; i < flames->site_count; i++)
        if (flames->node_of_site[i] == PATH_ROOT && findings_have_site(flames->found, i))
            flames->node_of_site[i] = path_tree_add(calls, flames->found, i);
    renew(&flames->of_site, flames->site_count);
    renew(&flames->of_node, path_tree_size(calls));
    weigh_sites(flames);
    for (size_t i = 0; i < flames->site_count; i++)
        weights_add(&flames->of_node[flames->node_of_site[i]], &flames->of_site[i]);
    for (size_t i = calls->count - 1; i > PATH_ROOT; i--)
        weights_add(&flames->of_node[calls->nodes[i].parent], &flames->of_node[i]);
}

void flames_deinit(struct flames *flames)
{
    path_tree_deinit(&flames->calls);
    free(flames->node_of_site);
    free(flames->of_site);
    free(flames->of_node);
}

static uint32_t add_node(struct pruned_tree *tree, uint32_t parent, uint32_t name)
{
    *MEM_APPEND(tree->nodes, tree->count) = (struct path_node){.parent = parent, .key = name};
    return (uint32_t)(tree->count - 1);
}

struct pruned_tree flames_prune(const struct flames *flames, size_t most)
{
    const struct path_tree *calls = &flames->calls;
    size_t count = calls->count;
    uint32_t *order = weights_order(flames->of_node, count, &flames->of_node[PATH_ROOT]);
    bool *kept = mem_zeroed(count, sizeof *kept);
    for (size_t i = 0; i < MIN(most, count); i++)
        kept[order[i]] = true;
    uint32_t *target = mem_zeroed(count, sizeof *target);
    uint32_t *remainder = mem_zeroed(count, sizeof *remainder);

    struct pruned_tree tree = {0};
    add_node(&tree, PATH_ROOT, calls->nodes[PATH_ROOT].key);
    for (size_t i = 1; i < count; i++) {
        uint32_t parent = calls->nodes[i].parent;
        if (tree.nodes[target[parent]].key == PRUNED_NAME) {
            target[i] = target[parent];
        } else if (kept[i]) {
            target[i] = add_node(&tree, target[parent], calls->nodes[i].key);
        } else {
            if (!remainder[parent])
                remainder[parent] = add_node(&tree, target[parent], PRUNED_NAME);
            target[i] = remainder[parent];
        }
        tree.left_out += tree.nodes[target[i]].key == PRUNED_NAME;
    }
    tree.own = mem_zeroed(tree.count, sizeof *tree.own);
    tree.of_site = mem_zeroed(flames->site_count + 1, sizeof *tree.of_site);
    for (size_t i = 0; i < flames->site_count; i++) {
        tree.of_site[i] = target[flames->node_of_site[i]];
        weights_add(&tree.own[tree.of_site[i]], &flames->of_site[i]);
    }
    free(order);
    free(kept);
    free(target);
    free(remainder);
    return tree;
}

void pruned_tree_deinit(struct pruned_tree *tree)
{
    free(tree->nodes);
    free(tree->own);
    free(tree->of_site);
}
