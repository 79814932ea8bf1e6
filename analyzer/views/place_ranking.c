#include "analyzer/views/place_ranking.h"

#include "analyzer/views/frames.h"

#include <stdlib.h>
#include <string.h>

enum { GROWING_SHOWN = 2, GROWING_EXAMINED = 20 };

/* The sites whose place lies in one function's code. */
struct group {
    struct row *sites;
    size_t site_count;
};

struct place_ranking {
    struct report *report;
    struct group *groups;
    struct row *sums; /* of the groups */
    size_t group_count;
};

struct place_ranking *place_ranking_create(struct report *report)
{
    size_t count;
    struct row *rows = report_site_rows(report, &count);
    struct place_ranking *ranking = place_ranking_of(report, rows, count);
    free(rows);
    return ranking;
}

struct place_ranking *place_ranking_of(struct report *report, const struct row *rows, size_t count)
{
    struct place_ranking *ranking = mem_zeroed(1, sizeof *ranking);
    ranking->report = report;
    struct model *model = report->model;
    struct id_map group_numbers = {0};
    size_t sum_count = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t stack = place_stack(&report->folding, model->sites[rows[i].index].stack);
        uint32_t function = stack_function(&model->tree, stack);
        uint64_t number = id_map_get(&group_numbers, function);
        if (!number) {
            MEM_APPEND(ranking->sums, sum_count)->index = (uint32_t)ranking->group_count;
            (void)MEM_APPEND(ranking->groups, ranking->group_count);
            id_map_put(&group_numbers, function, number = ranking->group_count);
        }
        struct group *group = &ranking->groups[number - 1];
        *MEM_APPEND(group->sites, group->site_count) = rows[i];
        figures_add(&ranking->sums[number - 1].figures, &rows[i].figures);
    }
    id_map_clear(&group_numbers);
    return ranking;
}

void place_ranking_destroy(struct place_ranking *ranking)
{
    for (size_t i = 0; i < ranking->group_count; i++)
        free(ranking->groups[i].sites);
    free(ranking->groups);
    free(ranking->sums);
    free(ranking);
}

/* Names and paths are interned, so their addresses tell. */
static struct place *find_place(struct place *places, size_t count,
                                const struct source_frame *frame)
{
    for (size_t i = 0; i < count; i++)
        if (places[i].frame.line == frame->line && places[i].frame.label == frame->label &&
            places[i].frame.file == frame->file)
            return &places[i];
    return NULL;
}

static void add_places(struct report *report, const struct group *group, enum metric metric,
                       struct place **places, size_t *count)
{
    size_t first = *count;
    for (size_t i = 0; i < group->site_count; i++) {
        const struct row *row = &group->sites[i];
        struct frame_walk walk =
            place_walk(&report->folding, report->model->sites[row->index].stack);
        struct source_frame frame;
        frame_walk_next(&walk, &frame);
        struct place *place =
            *count > first ? find_place(*places + first, *count - first, &frame) : NULL;
        if (!place) {
            place = MEM_APPEND(*places, *count);
            place->frame = frame;
        }
        figures_add(&place->figures, &row->figures);
        trend_add(&place->trend, &report->model->sites[row->index].trend);
        if (metric_value(&row->figures, metric) >= place->largest_stack) {
            place->largest_stack = metric_value(&row->figures, metric);
            place->callers = walk;
        }
    }
}

static int compare_places(const void *left, const void *right, void *metric)
{
    const struct place *a = left, *b = right;
    uint64_t x = metric_value(&a->figures, *(const enum metric *)metric);
    uint64_t y = metric_value(&b->figures, *(const enum metric *)metric);
    if (x != y)
        return x > y ? -1 : 1;
    return (a->callers.stack > b->callers.stack) - (a->callers.stack < b->callers.stack);
}

static void keep_top(struct place *places, size_t *count, enum metric metric, size_t limit)
{
    if (!places)
        return;
    qsort_r(places, *count, sizeof *places, compare_places, &metric);
    while (*count &&
           ((limit && *count > limit) || !metric_value(&places[*count - 1].figures, metric)))
        --*count;
}

struct place *place_ranking_top(struct place_ranking *ranking, enum metric metric, size_t limit,
                                size_t *count)
{
    rows_sort(ranking->sums, ranking->group_count, metric);
    struct place *places = NULL;
    *count = 0;
    for (size_t i = 0; i < ranking->group_count; i++) {
        /* No place is larger than its function. */
        uint64_t most = metric_value(&ranking->sums[i].figures, metric);
        bool full = places && limit && *count == limit;
        if (most <= (full ? metric_value(&places[limit - 1].figures, metric) : 0))
            break;
        add_places(ranking->report, &ranking->groups[ranking->sums[i].index], metric, &places,
                   count);
        if (limit && *count >= limit)
            keep_top(places, count, metric, limit);
    }
    keep_top(places, count, metric, limit);
    return places;
}

static bool has_growing_site(const struct model *model, const struct group *group)
{
    for (size_t i = 0; i < group->site_count; i++) {
        const struct row *row = &group->sites[i];
        if (trend_verdict(&model->sites[row->index].trend, &row->figures) == VERDICT_GROWING)
            return true;
    }
    return false;
}

static bool is_growing(const struct place *place)
{
    return trend_verdict(&place->trend, &place->figures) == VERDICT_GROWING;
}

/* The groups are in the order of their leaks. */
static struct place *top_growing(struct place_ranking *ranking, size_t *count)
{
    struct place *places = NULL;
    size_t all = 0, examined = 0;
    for (size_t i = 0; i < ranking->group_count && examined < GROWING_EXAMINED; i++) {
        const struct group *group = &ranking->groups[ranking->sums[i].index];
        if (has_growing_site(ranking->report->model, group)) {
            add_places(ranking->report, group, METRIC_LEAKED_BYTES, &places, &all);
            examined++;
        }
    }
    *count = 0;
    for (size_t i = 0; i < all; i++)
        if (is_growing(&places[i]))
            places[(*count)++] = places[i];
    keep_top(places, count, METRIC_LEAKED_BYTES, GROWING_SHOWN);
    return places;
}

struct place *place_ranking_leaks(struct place_ranking *ranking, size_t limit, size_t *count)
{
    struct place *places = place_ranking_top(ranking, METRIC_LEAKED_BYTES, limit, count);
    if (!places || *count != limit)
        return places;
    size_t growing_count, last = *count - 1;
    struct place *growing = top_growing(ranking, &growing_count);
    for (size_t i = 0; i < growing_count; i++) {
        while (last && is_growing(&places[last]))
            last--;
        if (last && !find_place(places, *count, &growing[i].frame))
            places[last] = growing[i];
    }
    free(growing);
    keep_top(places, count, METRIC_LEAKED_BYTES, limit);
    return places;
}

char *place_callers(const struct place *place, enum metric metric, size_t width)
{
    uint64_t value = metric_value(&place->figures, metric);
    const char *part = place->largest_stack >= value      ? ""
                       : place->largest_stack > value / 2 ? "mostly "
                                                          : "partly ";
    bool is_outermost =
        place->frame.type == FRAME_CODE
            ? strcmp(place->frame.label, "main") == 0
            : place->frame.file && !stack_has_script(place->callers.tree, place->callers.stack);
    char *line = frames_in_line(place->callers, place->frame.label, width - strlen("mostly from "));
    char *cut = text_shortened(line, width);
    char *text = *line && !is_outermost ? mem_format("%sfrom %s", part, cut) : mem_string("");
    free(cut);
    free(line);
    return text;
}
