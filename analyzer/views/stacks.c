/* The views that rank whole stacks: heap, allocs, leaks, lost and peak. */
#include "analyzer/output/frames.h"
#include "analyzer/output/lost.h"
#include "analyzer/output/verdict.h"
#include "analyzer/query/callers.h"
#include "analyzer/query/interpreter_losses.h"
#include "analyzer/query/lost.h"
#include "analyzer/views/stack_text.h"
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

static bool is_by_structure(const struct ranking *ranking)
{
    return ranking->needs == METRIC_LOST_BLOCKS;
}

static bool puts_kept_first(const struct report *report, const struct ranking *ranking)
{
    return ranking->order == METRIC_LEAKED_BYTES && report->asked->sort == SORT_DEFAULT;
}

static void print_structures(FILE *file, const struct lost_structures *heads)
{
    uint64_t blocks = heads->blocks - heads->hanging_blocks;
    fprintf(file, "lost %s", text_bytes(heads->bytes).text);
    if (heads->hanging_blocks && blocks)
        fprintf(file, ": %s", text_bytes(heads->bytes - heads->hanging_bytes).text);
    if (blocks)
        fprintf(file, " in %s block%s", text_count(blocks).text, text_plural(blocks));
    if (heads->hanging_blocks && blocks)
        fprintf(file, ", and %s in %s that hang%s from %s", text_bytes(heads->hanging_bytes).text,
                text_count(heads->hanging_blocks).text, heads->hanging_blocks == 1 ? "s" : "",
                blocks == 1 ? "it" : "them");
    else if (!blocks)
        fprintf(file, " in %s, hanging from blocks that are not selected",
                text_count(heads->hanging_blocks).text);
}

static void print_left(FILE *file, const char *word, uint64_t bytes, uint64_t blocks)
{
    fprintf(file, "; %s %s in %s", word, text_bytes(bytes).text, text_count(blocks).text);
}

static void print_figures(const struct report *report, const struct figures *figures)
{
    FILE *file = report->output->file;
    bool has_helpers = findings_have_helpers(report->found);
    fprintf(file, "at peak %s",
            findings_know_peak(report->found, figures) ? text_bytes(figures->peak_bytes).text
                                                       : "not known");
    if (figures->has_shutdown)
        print_left(file, "at shutdown", figures->kept_bytes, figures->kept_blocks);
    print_left(file, findings_saw_end(report->found) ? "leaked" : "live", figures->lasting_bytes,
               figures->lasting_blocks);
    if (figures->lasting_blocks < figures->leaked_blocks)
        print_left(file, has_helpers ? "by short-lived processes" : "leaked",
                   figures->leaked_bytes - figures->lasting_bytes,
                   figures->leaked_blocks - figures->lasting_blocks);
    fprintf(file, "; allocated %s in %s", text_bytes(figures->bytes).text,
            text_count(figures->allocs).text);
}

static struct verdict judge(const struct report *report, const struct row *row)
{
    return verdict_of(report->found->model, &row->index, 1, &row->figures);
}

/* What has become of the blocks that are left. */
static void print_fate(const struct report *report, const struct row *row)
{
    const struct figures *figures = &row->figures;
    FILE *file = report->output->file;
    const struct {
        uint64_t bytes;
        const char *name;
    } classes[] = {{figures->lost_bytes, "lost"},
                   {figures->possibly_lost_bytes, "possibly lost"},
                   {figures->reachable_bytes, "reachable"}};
    struct verdict verdict = judge(report, row);
    char *evidence = verdict_evidence(report->found->model, &verdict);
    fprintf(file, "     %s%s", verdict_text(&verdict).text, verdict.kind ? ": " : "");
    text_print(file, evidence);
    free(evidence);
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (classes[i].bytes)
            fprintf(file, "; %s %s", text_bytes(classes[i].bytes).text, classes[i].name);
    fputc('\n', file);
}

static void print_stack(const struct report *report, const struct row *row, size_t rank,
                        const struct ranking *ranking)
{
    const struct figures *figures = &row->figures;
    const struct site *site = &report->found->model->sites[row->index];
    const struct frame *entry = stack_frame(&report->found->model->tree, site->stack);
    FILE *file = report->output->file;
    enum metric order = puts_kept_first(report, ranking) && figures->has_shutdown
                            ? METRIC_KEPT_BYTES
                            : ranking->order;
    fprintf(file, "\n#%-3zu %s  ", rank,
            text_share(figures->of[order], report->found->totals.of[order]).text);
    if (is_by_structure(ranking))
        print_structures(file, &site_extras(report->found->model, site)->heads);
    else
        print_figures(report, figures);
    if (frame_has_role(entry, "entry") || frame_has_role(entry, "class")) {
        fputs(" (", file);
        text_print(file, entry->name);
        fputs(site->file_backed ? ", file-backed)" : ")", file);
    }
    fputc('\n', file);
    const char *interpreter =
        is_by_structure(ranking) ? site_dropped_by(report->found, row->index) : NULL;
    if (interpreter)
        fprintf(file, "     %s's own, dropped at its exit\n", interpreter);
    if (order == METRIC_LEAKED_BYTES || order == METRIC_LEAKED_BLOCKS ||
        order == METRIC_KEPT_BYTES || (metric_is_class(order) && !is_by_structure(ranking)))
        print_fate(report, row);
    stack_print(report, site->stack, rank == 1);
}

static void write_text(const struct report *report, const struct row *rows, size_t count,
                       const struct ranking *ranking)
{
    output_section(report->output, ranking->title);
    totals_print(report->found, report->output);
    if (is_by_structure(ranking) && report->found->totals.has_classes && !count) {
        output_section(report->output, NULL);
        lost_print_nothing(report->found, report->output->file);
    }
    for (size_t i = 0; i < count; i++)
        print_stack(report, &rows[i], i + 1, ranking);
    if (puts_kept_first(report, ranking) && findings_have_helpers(report->found)) {
        output_section(report->output, NULL);
        totals_print_helpers(report->found, report->output->file);
    }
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
        struct verdict verdict = judge(report, &rows[i]);
        json_lasting(json, &rows[i].figures);
        json_verdict(json, report->found->model, &verdict);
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
    struct table *table = report_table(report, "stacks", NULL, columns, COUNT_OF(columns));
    for (size_t i = 0; i < count; i++) {
        uint32_t stack = report->found->model->sites[rows[i].index].stack;
        struct source_frame place = frame_at(site_walk(report->found, rows[i].index));
        char *location = frame_location(&place, true);
        char *frames = join_frames(&report->found->model->tree, stack);
        table_figures(table, &rows[i].figures);
        table_text(table, place.label);
        table_text(table, location);
        table_text(table, frames);
        struct verdict verdict = judge(report, &rows[i]);
        table_verdict(table, &verdict);
        free(location);
        free(frames);
    }
    table_end(table);
}

static bool show_ranking(const struct report *report, struct ranking ranking)
{
    const struct model *model = report->found->model;
    if (is_by_structure(&ranking)) {
        warn_of_classes(report->found);
        note_losses(report->found);
    } else if (model->selection->at && report->output->format == FORMAT_TEXT) {
        ranking =
            (struct ranking){"The live heap by stack", METRIC_LEAKED_BYTES, METRIC_LEAKED_BLOCKS};
    }
    if (ranking.needs == METRIC_LEAKED_BLOCKS && report->found->totals.has_shutdown)
        ranking.title = "Blocks live at shutdown or never freed, by stack";
    size_t all, count = 0;
    struct row *rows = site_rows(report->found, &all);
    for (size_t i = 0; i < all; i++) {
        if (is_by_structure(&ranking))
            rows[i].figures = site_structure_figures(model, &model->sites[rows[i].index]);
        if (ranking.needs == METRIC_COUNT || rows[i].figures.of[ranking.needs] ||
            (ranking.needs == METRIC_LEAKED_BLOCKS && rows[i].figures.kept_blocks))
            rows[count++] = rows[i];
    }
    ranking.order = report_sort(report, ranking.order);
    rows_sort(rows, count, ranking.order);
    if (puts_kept_first(report, &ranking)) {
        size_t kept = rows_sort_kept_first(rows, count);
        if (report->output->format == FORMAT_TEXT && findings_have_helpers(report->found))
            count = kept;
    }
    size_t shown = report_limit(report, count, USUAL_STACKS);
    if (report->output->format == FORMAT_JSON)
        write_json(report, rows, shown);
    else if (report->output->format == FORMAT_CSV)
        write_csv(report, rows, shown);
    else
        write_text(report, rows, shown, &ranking);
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
RANKING_VIEW(lost, "the stacks whose blocks no pointer leads to any more",
             "Lost structures, by the stack of their first block", METRIC_LOST_BYTES,
             METRIC_LOST_BLOCKS);
RANKING_VIEW(peak, "the stacks that made the peak", "The peak by stack", METRIC_PEAK_BYTES,
             METRIC_PEAK_BYTES);
