#include "analyzer/query/hold_paths.h"

#include "analyzer/query/patterns.h"
#include "analyzer/query/places.h"
#include "analyzer/symbols/function_name.h"

#include <stdlib.h>

struct search {
    struct hold_paths *paths;
    const struct mapped_block *blocks;
    uint32_t *step_of; /* by block: 1 + its step */
    uint32_t *queue;
    size_t queue_end;
};

static bool has_subject(struct hold_paths *paths, uint32_t site)
{
    struct frame_walk walk = site_walk(paths->found, site);
    for (struct source_frame frame; paths->subjects->count && frame_walk_next(&walk, &frame);)
        if (subjects_match(paths->subjects, &frame))
            return true;
    return !paths->subjects->count;
}

/* Twice the number of its place, which counts from 1, and 1 more if it has a subject. */
static uint32_t describe_site(struct hold_paths *paths, uint32_t site)
{
    uint32_t known = (uint32_t)dense_map_get(&paths->places, site);
    if (known)
        return known;
    struct findings *found = paths->found;
    struct culprit culprit = site_culprit(found, site, 0, 0);
    uint32_t own = culprit.own.stack == culprit.place.stack
                       ? 0
                       : found->model->tree.nodes[culprit.own.stack].frame;
    uint64_t key =
        (uint64_t)own << 32 |
        outline_place(&found->outline, found->model->sites[site].stack)->numbers[BY_LINE];
    if (!id_map_get(&paths->place_numbers, key))
        id_map_put(&paths->place_numbers, key, paths->place_numbers.count + 1);
    known = 2 * (uint32_t)id_map_get(&paths->place_numbers, key) + has_subject(paths, site);
    dense_map_put(&paths->places, site, known);
    return known;
}

static uint32_t find_step(struct hold_paths *paths, uint32_t holder, uint32_t previous,
                          uint32_t site)
{
    uint32_t place = describe_site(paths, site) / 2;
    struct id_map *known = previous == NO_STEP ? &paths->first_steps : &paths->next_steps;
    uint64_t key = (uint64_t)(previous == NO_STEP ? holder : previous) << 32 | place;
    uint32_t step = (uint32_t)id_map_get(known, key) - 1;
    if (step != NO_STEP)
        return step;
    for (step = previous; step != NO_STEP && paths->steps[step].place != place;)
        step = paths->steps[step].previous;
    if (step == NO_STEP) {
        step = (uint32_t)paths->count;
        *MEM_APPEND(paths->steps, paths->count) =
            (struct hold_step){previous, holder, place, .site = site};
    }
    id_map_put(known, key, step + UINT64_C(1));
    return step;
}

/* A reachable block is reached only in a way that makes it so. */
static void follow(struct search *search, graph_edge edge, bool is_certain, uint32_t holder,
                   uint32_t previous)
{
    uint32_t target = edge_target(edge);
    const struct mapped_block *block = &search->blocks[target];
    if (search->step_of[target] ||
        (block->reach == REACH_REACHABLE && (!is_certain || edge_is_interior(edge))))
        return;
    uint32_t index = find_step(search->paths, holder, previous, block->site);
    struct hold_step *step = &search->paths->steps[index];
    step->all_blocks++;
    if (block->standing == STANDING_SELECTED && describe_site(search->paths, block->site) % 2) {
        step->site = step->blocks++ ? step->site : block->site;
        step->bytes += block->size;
    }
    search->step_of[target] = index + 1;
    search->queue[search->queue_end++] = target;
}

void hold_paths_add(struct hold_paths *paths, const struct pointer_graph *graph,
                    const uint32_t *holder_of_root)
{
    struct search search = {paths, graph->map.blocks,
                            mem_zeroed(graph->map.count, sizeof *search.step_of),
                            mem_zeroed(graph->map.count, sizeof *search.queue), 0};
    /* Of equally short ways, that from a global says most. */
    for (int is_global = true; is_global >= 0; is_global--)
        for (size_t i = 0; i < graph->root_count; i++)
            if (exp_role_is_data(graph->roots[i].role) == is_global)
                follow(&search, graph->roots[i].edge, true, holder_of_root[i], NO_STEP);
    for (size_t next = 0; next < search.queue_end; next++) {
        uint32_t block = search.queue[next], step = search.step_of[block] - 1;
        for (const graph_edge *edge = edges_of(graph, block); edge < edges_of(graph, block + 1);
             edge++)
            follow(&search, *edge, search.blocks[block].reach == REACH_REACHABLE,
                   paths->steps[step].holder, step);
    }
    free(search.step_of);
    free(search.queue);
}

void hold_paths_deinit(struct hold_paths *paths)
{
    free(paths->steps);
    id_map_clear(&paths->first_steps);
    id_map_clear(&paths->next_steps);
    id_map_clear(&paths->place_numbers);
    dense_map_clear(&paths->places);
}

static int compare_places(const void *left, const void *right)
{
    const struct held_place *a = left, *b = right;
    return a->bytes != b->bytes ? (a->bytes > b->bytes ? -1 : 1)
                                : (a->step > b->step) - (a->step < b->step);
}

struct held_place *hold_paths_ranked(const struct hold_paths *paths, size_t *count)
{
    struct held_place *places = mem_zeroed(paths->count, sizeof *places);
    struct id_map numbers = {0};
    *count = 0;
    for (uint32_t i = 0; i < paths->count; i++) {
        const struct hold_step *step = &paths->steps[i];
        if (!step->blocks)
            continue;
        if (!id_map_get(&numbers, step->place))
            id_map_put(&numbers, step->place, ++*count);
        struct held_place *place = &places[id_map_get(&numbers, step->place) - 1];
        if (!place->blocks || step->bytes > paths->steps[place->step].bytes)
            place->step = i;
        place->bytes += step->bytes;
        place->blocks += step->blocks;
    }
    id_map_clear(&numbers);
    qsort(places, *count, sizeof *places, compare_places);
    return places;
}

char *place_described(const char *prefix, const struct source_frame *place)
{
    char *name = function_name_short(place->label);
    char *text = place->file && place->line
                     ? mem_format("%s%s, %s:%u", prefix, name, basename(place->file), place->line)
                     : mem_format("%s%s", prefix, name);
    free(name);
    return text;
}
