/* The views that rank whole stacks: heap, allocs, leaks and peak. */
#include "analyzer/output/frames.h"
#include "analyzer/query/callers.h"
#include "analyzer/query/caveats.h"
#include "analyzer/symbols/function_name.h"
#include "analyzer/views/view.h"
#include "experiments/base/buffer.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_STACKS = 10 };

struct ranking {
    const char *title;
    enum metric order;
    enum metric needs; /* stacks in which this is 0 are left out; METRIC_COUNT keeps all */
};

static void print_frames(const struct report *report, uint32_t stack, bool is_first)
{
    FILE *file = report->output->file;
    struct frame_walk walk = outline_walk(&report->found->outline, stack);
    bool in_script = report->asked->frame_limit && stack_has_script(walk.tree, walk.stack);
    struct source_frame frame;
    for (uint64_t shown = 0; frame_walk_next(&walk, &frame);) {
        if (in_script && frame_is_native(&frame))
            continue;
        if (!shown && is_first)
            note_if_nameless(report->found->model, &frame);
        if (shown++ == report->asked->frame_limit && report->asked->frame_limit) {
            fputs("      ... (--frames 0 shows all)\n", file);
            return;
        }
        char *name = function_name_short(frame.label), *location = frame_location(&frame, true);
        fputs("      ", file);
        text_print(file, name);
        fputs(*location ? "  " : "", file);
        text_print(file, location);
        fputs(frame.inlined ? " (inlined)\n" : "\n", file);
        free(name);
        free(location);
        if (report->asked->frame_limit && frame_is_main(&frame))
            return;
    }
}

static void print_stack(const struct report *report, const struct row *row, size_t rank,
                        enum metric order)
{
    const struct figures *figures = &row->figures;
    const struct site *site = &report->found->model->sites[row->index];
    const struct frame *entry = stack_frame(&report->found->model->tree, site->stack);
    FILE *file = report->output->file;
    fprintf(file, "\n#%-3zu %s  ", rank,
            text_share(figures->of[order], report->found->totals.of[order]).text);
    fprintf(file, "at peak %s; %s %s in %s; allocated %s in %s",
            text_bytes(figures->peak_bytes).text,
            findings_saw_end(report->found) ? "leaked" : "live",
            text_bytes(figures->leaked_bytes).text, text_count(figures->leaked_blocks).text,
            text_bytes(figures->bytes).text, text_count(figures->allocs).text);
    if (frame_has_role(entry, "entry") || frame_has_role(entry, "class")) {
        fputs(" (", file);
        text_print(file, entry->name);
        fputs(site->file_backed ? ", file-backed)" : ")", file);
    }
    fputc('\n', file);
    if (order == METRIC_LEAKED_BYTES || order == METRIC_LEAKED_BLOCKS)
        fprintf(file, "     %s\n", verdict_text(&site->trend, figures).text);
    print_frames(report, site->stack, rank == 1);
}

static void write_text(const struct report *report, const struct row *rows, size_t count,
                       const char *title, enum metric order)
{
    output_section(report->output, title);
    totals_print(report->found, report->output);
    for (size_t i = 0; i < count; i++)
        print_stack(report, &rows[i], i + 1, order);
}

static void write_json(const struct report *report, const struct row *rows, size_t count)
{
    struct json *json = &report->output->json;
    totals_json(report->found, &report->output->json);
    json_begin_array(json, "stacks");
    for (size_t i = 0; i < count; i++) {
        const struct site *site = &report->found->model->sites[rows[i].index];
        json_begin_object(json, NULL);
        json_figures(json, &rows[i].figures);
        json_verdict(json, &site->trend, &rows[i].figures);
        if (report->found->kind == EXP_KIND_MMAP)
            json_bool(json, "file_backed", site->file_backed);
        json_stack(json, &report->found->model->tree, site->stack);
        json_end_object(json);
    }
    json_end_array(json);
}

static char *join_frames(struct call_tree *tree, uint32_t stack)
{
    struct buffer buffer;
    FILE *memory = buffer_open(&buffer);
    struct frame_walk walk = {tree, stack, 0};
    for (struct source_frame frame; frame_walk_next(&walk, &frame);)
        fprintf(memory, "%s%s", frame.label, walk.stack ? ";" : "");
    buffer_close(&buffer);
    return buffer.data;
}

static void write_csv(const struct report *report, const struct row *rows, size_t count)
{
    static const struct column columns[] = {
        FIGURE_COLUMNS,
        {"function", NULL, COLUMN_TEXT},
        {"location", NULL, COLUMN_TEXT},
        {"stack", NULL, COLUMN_TEXT},
        VERDICT_COLUMNS,
    };
    struct table *table = table_begin(report->output, "stacks", NULL, columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++) {
        uint32_t stack = report->found->model->sites[rows[i].index].stack;
        struct source_frame place = frame_at(site_walk(report->found, rows[i].index));
        char *location = frame_location(&place, true);
        char *frames = join_frames(&report->found->model->tree, stack);
        table_figures(table, &rows[i].figures);
        table_text(table, place.label);
        table_text(table, location);
        table_text(table, frames);
        table_verdict(table, &report->found->model->sites[rows[i].index].trend, &rows[i].figures);
        free(location);
        free(frames);
    }
    table_end(table);
}

static bool show_ranking(const struct report *report, struct ranking ranking)
{
    if (report->found->model->selection->at && report->output->format == FORMAT_TEXT)
        ranking =
            (struct ranking){"The live heap by stack", METRIC_LEAKED_BYTES, METRIC_LEAKED_BLOCKS};
    size_t all, count = 0;
    struct row *rows = site_rows(report->found, &all);
    for (size_t i = 0; i < all; i++)
        if (ranking.needs == METRIC_COUNT || rows[i].figures.of[ranking.needs])
            rows[count++] = rows[i];
    enum metric order = report_sort(report, ranking.order);
    rows_sort(rows, count, order);
    size_t shown = report_limit(report, count, USUAL_STACKS);
    if (report->output->format == FORMAT_JSON)
        write_json(report, rows, shown);
    else if (report->output->format == FORMAT_CSV)
        write_csv(report, rows, shown);
    else
        write_text(report, rows, shown, ranking.title, order);
    report_omitted(report, count - shown, "stack", "stacks");
    free(rows);
    return true;
}

#define RANKING_VIEW(id, help, ...)                                                          \
    static bool show_##id(const struct report *report, void *state, struct exp_error *error) \
    {                                                                                        \
        (void)state;                                                                         \
        (void)error;                                                                         \
        return show_ranking(report, (struct ranking){__VA_ARGS__});                          \
    }                                                                                        \
    ANALYZER_VIEW(id, .name = #id, .summary = (help), .show = show_##id)

RANKING_VIEW(heap, "every stack with all its figures", "Stacks", METRIC_BYTES, METRIC_COUNT);
RANKING_VIEW(allocs, "the stacks that allocated most", "Allocations by stack", METRIC_BYTES,
             METRIC_ALLOCS);
RANKING_VIEW(leaks, "the stacks whose blocks were never freed", "Blocks not freed, by stack",
             METRIC_LEAKED_BYTES, METRIC_LEAKED_BLOCKS);
RANKING_VIEW(peak, "the stacks that made the peak", "The peak by stack", METRIC_PEAK_BYTES,
             METRIC_PEAK_BYTES);
