#include "analyzer/html/excerpt.h"

#include <stdlib.h>

void page_calls_init(struct page_calls *calls, const struct comparison *comparison)
{
    page_frames_init(&calls->frames, comparison);
    calls->tree = (struct path_tree){.skips_interpreter = true,
                                     .nameless = NAMELESS_JOINED,
                                     .key_of = page_frames_number,
                                     .context = &calls->frames};
}

void page_calls_deinit(struct page_calls *calls)
{
    page_frames_deinit(&calls->frames);
    path_tree_deinit(&calls->tree);
}

double figures_share(const struct figures *figures, const struct figures *totals)
{
    double share = 0;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        share = MAX(share, (double)figures->of[metric] / (double)MAX(totals->of[metric], 1));
    return share;
}

static int compare_shares(const void *left, const void *right, void *context)
{
    const double *shares = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return shares[a] != shares[b] ? (shares[a] < shares[b] ? 1 : -1) : (a > b) - (a < b);
}

/* The indexes, largest first, for the caller to free. Frees `shares`. */
static uint32_t *order_by(double *shares, size_t count)
{
    uint32_t *order = mem_zeroed(count + 1, sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_shares, shares);
    free(shares);
    return order;
}

/* Gives each place's index among those that are kept, for the caller to free. */
static uint32_t *keep_places(struct excerpt *excerpt, const struct leaf *leaves, size_t leaf_count,
                             size_t count, size_t most)
{
    double *shares = mem_zeroed(count + 1, sizeof *shares);
    for (const struct leaf *leaf = leaves; leaf < leaves + leaf_count; leaf++)
        if (leaf->place != NO_PLACE)
            shares[leaf->place] += leaf->share;
    uint32_t *numbers = mem_zeroed(count + 1, sizeof *numbers);
    excerpt->places = order_by(shares, count);
    for (size_t i = 0; i < count; i++)
        numbers[excerpt->places[i]] = (uint32_t)MIN(i, most);
    excerpt->places_left_out = count - MIN(count, most);
    excerpt->place_count = MIN(count, most + 1);
    if (excerpt->places_left_out)
        excerpt->places[most] = NO_PLACE;
    return numbers;
}

/* Whole paths, those of the largest leaves first. The caller frees the flags. */
static bool *keep_nodes(const struct excerpt *excerpt, const struct path_tree *tree,
                        const struct leaf *leaves, size_t count, const uint32_t *place_numbers,
                        size_t most)
{
    double *shares = mem_zeroed(count + 1, sizeof *shares);
    for (size_t i = 0; i < count; i++)
        shares[i] = leaves[i].share;
    uint32_t *order = order_by(shares, count);
    bool *is_kept = mem_zeroed(tree->count, sizeof *is_kept);
    is_kept[PATH_ROOT] = true;
    for (size_t i = 0, kept = 0; i < count && kept < most; i++) {
        const struct leaf *leaf = &leaves[order[i]];
        if (leaf->place == NO_PLACE || excerpt->places[place_numbers[leaf->place]] == NO_PLACE)
            continue;
        for (uint32_t node = leaf->node; !is_kept[node]; node = tree->nodes[node].parent, kept++)
            is_kept[node] = true;
    }
    free(order);
    return is_kept;
}

static uint32_t add_node(struct excerpt *excerpt, uint32_t parent, uint32_t frame)
{
    uint64_t number = id_map_get(&excerpt->frame_numbers, frame);
    if (!number) {
        *MEM_APPEND(excerpt->frames, excerpt->frame_count) = frame;
        id_map_put(&excerpt->frame_numbers, frame, number = excerpt->frame_count);
    }
    return path_tree_child(&excerpt->tree,
                           (struct path_node){.parent = parent, .key = (uint32_t)number - 1});
}

static uint32_t add_stack(struct excerpt *excerpt, struct excerpt_stack stack)
{
    uint64_t key = (uint64_t)stack.node << 32 | stack.place;
    uint64_t number = id_map_get(&excerpt->stack_numbers, key);
    if (!number) {
        *MEM_APPEND(excerpt->stacks, excerpt->stack_count) = stack;
        id_map_put(&excerpt->stack_numbers, key, number = excerpt->stack_count);
    }
    return (uint32_t)number - 1;
}

struct excerpt excerpt_make(struct page_calls *calls, const struct leaf *leaves, size_t leaf_count,
                            size_t place_count, struct excerpt_limits most)
{
    struct excerpt excerpt = {.all_frames = &calls->frames};
    const struct path_tree *all = &calls->tree;
    path_tree_size(&calls->tree);
    path_tree_size(&excerpt.tree);
    uint32_t *place_numbers = keep_places(&excerpt, leaves, leaf_count, place_count, most.places);
    bool *is_kept = keep_nodes(&excerpt, all, leaves, leaf_count, place_numbers, most.nodes);
    /* Of each node, or else of its nearest caller that is kept. */
    uint32_t *copies = mem_zeroed(all->count, sizeof *copies);
    for (size_t i = 1; i < all->count; i++) {
        uint32_t parent = copies[all->nodes[i].parent];
        copies[i] = is_kept[i] ? add_node(&excerpt, parent, all->nodes[i].key) : parent;
    }
    excerpt.stack_of_leaf = mem_zeroed(leaf_count + 1, sizeof *excerpt.stack_of_leaf);
    for (size_t i = 0; i < leaf_count; i++) {
        const struct leaf *leaf = &leaves[i];
        excerpt.stack_of_leaf[i] = NO_STACK;
        if (leaf->place == NO_PLACE)
            continue;
        struct excerpt_stack stack = {copies[leaf->node], place_numbers[leaf->place]};
        if (excerpt.places[stack.place] == NO_PLACE) {
            stack.node = add_node(&excerpt, stack.node, FRAME_SMALLER_PLACES);
        } else if (!is_kept[leaf->node]) {
            stack.node = add_node(&excerpt, add_node(&excerpt, stack.node, FRAME_SMALLER_STACKS),
                                  all->nodes[leaf->node].key);
            excerpt.leaves_left_out++;
        }
        excerpt.stack_of_leaf[i] = add_stack(&excerpt, stack);
    }
    free(copies);
    free(is_kept);
    free(place_numbers);
    return excerpt;
}

void excerpt_deinit(struct excerpt *excerpt)
{
    free(excerpt->frames);
    free(excerpt->places);
    free(excerpt->stacks);
    free(excerpt->stack_of_leaf);
    path_tree_deinit(&excerpt->tree);
    id_map_clear(&excerpt->frame_numbers);
    id_map_clear(&excerpt->stack_numbers);
}
