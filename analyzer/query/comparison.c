#include "analyzer/query/comparison.h"

#include "analyzer/query/path_tree.h"

#include <stdlib.h>

struct matcher {
    struct comparison *comparison;
    struct path_tree paths;
    struct id_map stack_numbers, place_numbers;
};

static uint32_t add_to(struct change **changes, size_t *count, struct id_map *numbers, uint64_t key,
                       const struct comparison *comparison, struct findings *found,
                       const struct row *site)
{
    bool is_new = found == comparison->new;
    uint64_t number = id_map_get(numbers, key);
    if (!number) {
        struct change *added = MEM_APPEND(*changes, *count);
        added->before.has_classes = comparison->old->totals.has_classes;
        added->after.has_classes = comparison->new->totals.has_classes;
        id_map_put(numbers, key, number = *count);
    }
    struct change *change = &(*changes)[number - 1];
    figures_add(is_new ? &change->after : &change->before, &site->figures);
    if (change->found != found || site->figures.bytes > change->site_bytes) {
        change->found = found;
        change->site = site->index;
        change->site_bytes = site->figures.bytes;
    }
    return (uint32_t)(number - 1);
}

/* `functions` numbers the lines of the outline. */
static void add_sites(struct matcher *matcher, struct findings *found, const uint32_t *functions)
{
    struct comparison *comparison = matcher->comparison;
    size_t count;
    struct row *sites = site_rows(found, &count);
    for (const struct row *site = sites; site < sites + count; site++) {
        struct path path = site_path(found, site->index);
        uint32_t node = PATH_ROOT;
        for (const uint32_t *line = path.lines + path.length; line-- > path.lines;)
            node =
                path_tree_child(&matcher->paths, (struct path_node){node, *line, functions[*line]});
        uint32_t stack = add_to(&comparison->stacks, &comparison->stack_count,
                                &matcher->stack_numbers, node, comparison, found, site);
        comparison->stacks[stack].place =
            add_to(&comparison->places, &comparison->place_count, &matcher->place_numbers,
                   functions[path.lines[path.place]], comparison, found, site);
    }
    free(sites);
}

struct comparison comparison_make(struct findings *old, struct findings *new)
{
    struct findings *const sides[SIDE_COUNT] = {[SIDE_OLD] = old, [SIDE_NEW] = new};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        for (uint32_t site = 0; site < sides[side]->model->site_count; site++)
            if (findings_have_site(sides[side], site))
                site_path(sides[side], site); /* so that the outline has all its lines */
    struct comparison comparison = {.old = old, .new = new};
    counterparts_find(sides, comparison.functions);

    struct matcher matcher = {.comparison = &comparison};
    for (enum side side = 0; side < SIDE_COUNT; side++)
        add_sites(&matcher, sides[side], comparison.functions[side]);
    path_tree_deinit(&matcher.paths);
    id_map_clear(&matcher.stack_numbers);
    id_map_clear(&matcher.place_numbers);
    return comparison;
}

void comparison_deinit(struct comparison *comparison)
{
    free(comparison->stacks);
    free(comparison->places);
    for (enum side side = 0; side < SIDE_COUNT; side++)
        free(comparison->functions[side]);
}

static uint64_t distance(const struct change *change, enum metric metric)
{
    uint64_t a = change->before.of[metric], b = change->after.of[metric];
    return a > b ? a - b : b - a;
}

struct row *changes_ranked(const struct change *changes, size_t *count, enum metric metric)
{
    struct row *rows = mem_zeroed(*count, sizeof *rows);
    size_t kept = 0;
    for (uint32_t i = 0; i < *count; i++) {
        struct row row = {.index = i};
        bool differs = false;
        for (enum metric figure = 0; figure < METRIC_COUNT; figure++)
            if (figure <= METRIC_FREES || figure == metric)
                differs |= (row.figures.of[figure] = distance(&changes[i], figure)) != 0;
        if (differs)
            rows[kept++] = row;
    }
    rows_sort(rows, *count = kept, metric);
    return rows;
}

static uint64_t change_part_via(const struct peers *peers, const struct trail *trail)
{
    const struct comparison *comparison = peers->rows;
    int64_t part = 0;
    for (size_t i = 0; i < comparison->stack_count; i++) {
        const struct change *stack = &comparison->stacks[i];
        const struct model *model = stack->found->model;
        if (stack->place == peers->row && &model->tree == trail->tree &&
            stack_takes_trail(model->sites[stack->site].stack, trail))
            part += change_of(stack, peers->metric);
    }
    return (uint64_t)MAX(
        change_of(&comparison->places[peers->row], peers->metric) < 0 ? -part : part, 0);
}

struct culprit change_culprit(const struct comparison *comparison, uint32_t place,
                              enum metric metric)
{
    const struct change *whole = &comparison->places[place], *largest = whole;
    uint64_t most = 0;
    for (size_t i = 0; i < comparison->stack_count; i++) {
        const struct change *stack = &comparison->stacks[i];
        if (stack->place == place && distance(stack, metric) > most &&
            (change_of(stack, metric) < 0) == (change_of(whole, metric) < 0)) {
            most = distance(stack, metric);
            largest = stack;
        }
    }
    struct culprit culprit =
        site_culprit(largest->found, largest->site, most, distance(whole, metric));
    culprit.peers = (struct peers){change_part_via, comparison, place, metric};
    return culprit;
}
