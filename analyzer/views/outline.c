#include "analyzer/views/outline.h"

#include "analyzer/views/frames.h"

#include <stdlib.h>
#include <string.h>

void outline_deinit(struct outline *outline)
{
    for (size_t i = 0; i < GRAIN_COUNT; i++)
        string_set_clear(&outline->keys[i]);
    id_map_clear(&outline->first_lines);
    free(outline->lines);
    free(outline->path);
}

static void add_line(struct outline *outline, const struct source_frame *frame)
{
    /* Names and paths are interned, so their addresses tell. */
    const void *label = frame->label, *file = frame->file;
    const void *home = frame->object ? frame->object : file;
    char *keys[GRAIN_COUNT] = {
        [BY_FUNCTION] = mem_format("%p %p", label, home),
        [BY_LINE] = mem_format("%p %p %p %u", label, home, file, frame->line),
        [BY_SOURCE_LINE] = mem_format("%p %u", file, frame->line),
    };
    struct outline_line *line = MEM_APPEND(outline->lines, outline->line_count);
    line->frame = *frame;
    for (size_t i = 0; i < GRAIN_COUNT; i++) {
        line->numbers[i] = (uint32_t)string_set_add(&outline->keys[i], keys[i]);
        free(keys[i]);
    }
}

static uint32_t first_line(struct outline *outline, uint32_t stack)
{
    struct call_tree *tree = &outline->report->model->tree;
    uint64_t number = id_map_get(&outline->first_lines, tree->nodes[stack].frame);
    if (number)
        return (uint32_t)(number - 1);
    uint32_t first = (uint32_t)outline->line_count;
    struct frame_walk walk = {tree, stack, 0};
    for (struct source_frame frame; walk.stack == stack && frame_walk_next(&walk, &frame);)
        add_line(outline, &frame);
    id_map_put(&outline->first_lines, tree->nodes[stack].frame, first + UINT64_C(1));
    return first;
}

uint32_t outline_place(struct outline *outline, uint32_t site)
{
    struct report *report = outline->report;
    struct frame_walk place = place_walk(&report->folding, report->model->sites[site].stack);
    return first_line(outline, place.stack) + place.inlined_passed;
}

struct path outline_path(struct outline *outline, uint32_t site)
{
    const struct model *model = outline->report->model;
    uint32_t stack = model->sites[site].stack;
    struct frame_walk place = place_walk(&outline->report->folding, stack);
    struct path path = {.has_script = stack_has_script(&model->tree, stack)};
    for (; stack != STACK_EMPTY; stack = model->tree.nodes[stack].caller) {
        if (stack == place.stack)
            path.place = path.length + place.inlined_passed;
        uint32_t line = first_line(outline, stack);
        size_t start = path.length;
        do {
            if (path.length == outline->path_room)
                (void)MEM_APPEND(outline->path, outline->path_room);
            outline->path[path.length++] = line;
        } while (outline->lines[line++].frame.inlined);
        const struct source_frame *frame = &outline->lines[line - 1].frame;
        if (frame->type == FRAME_CODE && strcmp(frame->label, "main") == 0)
            path.end = path.length;
        else if (!path.end && frame_is_startup(frame))
            path.end = start;
    }
    path.lines = outline->path;
    path.end = path.end > path.place ? path.end : path.length;
    return path;
}

static void warn_if_no_subject(const struct outline *outline)
{
    const struct report *report = outline->report;
    for (size_t i = 0; i < outline->line_count; i++)
        if (report_is_about(report, &outline->lines[i].frame))
            return;
    if (report->subjects.count)
        model_warn(report->model, "no_match", false, "no stack has a function or file '%s'",
                   report->subjects.items[0]);
}

struct tally *outline_tally(struct outline *outline, enum grain grain, size_t *count)
{
    struct tally *tallies = NULL;
    *count = 0;
    size_t site_count;
    struct row *sites = report_site_rows(outline->report, &site_count);
    for (size_t i = 0; i < site_count; i++) {
        struct path path = outline_path(outline, sites[i].index);
        while (*count < outline->keys[grain].list.count)
            MEM_APPEND(tallies, *count)->is_plumbing = true;
        for (size_t depth = 0; tallies && depth < path.length; depth++) {
            struct tally *tally = &tallies[outline->lines[path.lines[depth]].numbers[grain]];
            if (tally->last_site != i + 1) {
                figures_add(&tally->inclusive, &sites[i].figures);
                tally->script_bytes += path.has_script ? sites[i].figures.bytes : 0;
            }
            if (depth == path.place)
                figures_add(&tally->exclusive, &sites[i].figures);
            tally->is_plumbing &= depth < path.place || depth >= path.end;
            tally->last_site = i + 1;
            tally->line = path.lines[depth];
        }
    }
    for (struct tally *tally = tallies; tally && tally < tallies + *count; tally++)
        tally->is_plumbing |= tally->script_bytes > tally->inclusive.bytes / 2 &&
                              frame_is_native(&outline->lines[tally->line].frame);
    free(sites);
    warn_if_no_subject(outline);
    return tallies;
}

struct row *tally_rows(const struct report *report, const struct tally *tallies, size_t *count,
                       bool exclusive)
{
    struct row *rows = mem_zeroed(*count, sizeof *rows);
    bool abridges = report_abridges(report) && !report->subjects.count;
    size_t kept = 0;
    /* By exclusive figures, those without any come last, in the order of their inclusive ones. */
    for (int is_place = true; is_place >= 0; is_place--) {
        size_t first = kept;
        for (uint32_t i = 0; i < *count; i++) {
            const struct tally *tally = &tallies[i];
            if (tally->last_site && (exclusive && tally->exclusive.allocs) == is_place &&
                !(abridges && tally->is_plumbing))
                rows[kept++] = (struct row){is_place ? tally->exclusive : tally->inclusive, i};
        }
        rows_sort(rows + first, kept - first, report_sort(report, METRIC_PEAK_BYTES));
    }
    *count = kept;
    return rows;
}
