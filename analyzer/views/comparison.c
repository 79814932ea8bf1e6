#include "analyzer/views/comparison.h"

#include "analyzer/views/outline.h"

#include <stdlib.h>
#include <string.h>

struct matcher {
    struct comparison *comparison;
    struct string_set names;
    struct id_map paths; /* a path's number and the next name's -> the longer path's number */
    struct id_map stack_numbers, place_numbers;
};

static bool has_same_build(const struct call_tree *tree, const struct call_tree *other,
                           const char *path)
{
    for (size_t i = 0; i < tree->object_count; i++)
        for (size_t j = 0; tree->objects[i].path == path && j < other->object_count; j++)
            if (*tree->objects[i].build_id &&
                strcmp(tree->objects[i].build_id, other->objects[j].build_id) == 0)
                return true;
    return false;
}

/* An offset means nothing in another build, so there a frame without a name is just its file. */
static uint32_t name_number(struct matcher *matcher, const struct report *report,
                            const struct source_frame *frame)
{
    const struct comparison *comparison = matcher->comparison;
    const struct report *other = report == comparison->old ? comparison->new : comparison->old;
    const char *name = frame->label;
    if (!frame->function && !(frame->object && has_same_build(&report->model->tree,
                                                              &other->model->tree, frame->object)))
        name = frame->object ? basename(frame->object) : "";
    return (uint32_t)string_set_add(&matcher->names, name);
}

static uint32_t add_to(struct change **changes, size_t *count, struct id_map *numbers, uint64_t key,
                       struct report *report, bool is_new, const struct row *site)
{
    uint64_t number = id_map_get(numbers, key);
    if (!number) {
        (void)MEM_APPEND(*changes, *count);
        id_map_put(numbers, key, number = *count);
    }
    struct change *change = &(*changes)[number - 1];
    figures_add(is_new ? &change->after : &change->before, &site->figures);
    if (change->report != report || site->figures.bytes > change->site_bytes) {
        change->report = report;
        change->site = site->index;
        change->site_bytes = site->figures.bytes;
    }
    return (uint32_t)(number - 1);
}

static void add_sites(struct matcher *matcher, struct report *report)
{
    struct comparison *comparison = matcher->comparison;
    struct outline outline = {.report = report};
    uint32_t *names = NULL; /* by line of the outline */
    size_t name_count = 0, site_count;
    struct row *sites = report_site_rows(report, &site_count);
    for (const struct row *site = sites; site < sites + site_count; site++) {
        struct path path = outline_path(&outline, site->index);
        while (!names || name_count < outline.line_count) {
            uint32_t number = name_number(matcher, report, &outline.lines[name_count].frame);
            *MEM_APPEND(names, name_count) = number;
        }
        uint64_t number = 0;
        for (size_t depth = path.length; depth-- > 0;) {
            uint64_t key = number << 32 | names[path.lines[depth]];
            if (!(number = id_map_get(&matcher->paths, key)))
                id_map_put(&matcher->paths, key, number = matcher->paths.count + 1);
        }
        bool is_new = report == comparison->new;
        uint32_t stack = add_to(&comparison->stacks, &comparison->stack_count,
                                &matcher->stack_numbers, number, report, is_new, site);
        comparison->stacks[stack].place =
            add_to(&comparison->places, &comparison->place_count, &matcher->place_numbers,
                   names[path.lines[path.place]], report, is_new, site);
    }
    free(sites);
    free(names);
    outline_deinit(&outline);
}

struct comparison comparison_make(struct report *old, struct report *new)
{
    struct comparison comparison = {.old = old, .new = new};
    struct matcher matcher = {.comparison = &comparison};
    add_sites(&matcher, old);
    add_sites(&matcher, new);
    string_set_clear(&matcher.names);
    id_map_clear(&matcher.paths);
    id_map_clear(&matcher.stack_numbers);
    id_map_clear(&matcher.place_numbers);
    return comparison;
}

void comparison_deinit(struct comparison *comparison)
{
    free(comparison->stacks);
    free(comparison->places);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static struct figures magnitude(const struct change *change)
{
    const struct figures *a = &change->before, *b = &change->after;
    return (struct figures){
        .allocs = distance(a->allocs, b->allocs),
        .bytes = distance(a->bytes, b->bytes),
        .frees = distance(a->frees, b->frees),
        .leaked_blocks = distance(a->leaked_blocks, b->leaked_blocks),
        .leaked_bytes = distance(a->leaked_bytes, b->leaked_bytes),
        .peak_bytes = distance(a->peak_bytes, b->peak_bytes),
    };
}

struct row *changes_ranked(const struct change *changes, size_t *count, enum metric metric)
{
    struct row *rows = mem_zeroed(*count, sizeof *rows);
    size_t kept = 0;
    for (uint32_t i = 0; i < *count; i++) {
        struct figures figures = magnitude(&changes[i]);
        if (memcmp(&figures, &(struct figures){0}, sizeof figures) != 0)
            rows[kept++] = (struct row){figures, i};
    }
    rows_sort(rows, *count = kept, metric);
    return rows;
}

struct place comparison_place(const struct comparison *comparison, uint32_t place,
                              enum metric metric)
{
    const struct change *whole = &comparison->places[place], *largest = whole;
    struct place result = {.figures = magnitude(whole)};
    for (size_t i = 0; i < comparison->stack_count; i++) {
        const struct change *stack = &comparison->stacks[i];
        if (stack->place != place ||
            (change_of(stack, metric) < 0) != (change_of(whole, metric) < 0))
            continue;
        struct figures figures = magnitude(stack);
        if (metric_value(&figures, metric) > result.largest_stack) {
            result.largest_stack = metric_value(&figures, metric);
            largest = stack;
        }
    }
    struct report *report = largest->report;
    result.callers = place_walk(&report->folding, report->model->sites[largest->site].stack);
    frame_walk_next(&result.callers, &result.frame);
    return result;
}
