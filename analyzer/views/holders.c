/* Who holds the blocks that are not lost, and by which way. */
#include "analyzer/query/holders.h"

#include "analyzer/output/culprit.h"
#include "analyzer/output/frames.h"
#include "analyzer/query/lost.h"
#include "analyzer/views/view.h"
#include "experiments/base/buffer.h"

#include <stdlib.h>

enum { USUAL_HOLDERS = 12, USUAL_PATHS = 5, LINE_WIDTH = 100, INDENT = 14 };

#define ARROW " → "

static const char *const holder_kinds[] = {
    [HOLDER_SHARED] = "shared",   [HOLDER_GLOBAL] = "global",
    [HOLDER_STACK] = "stack",     [HOLDER_THREAD_LOCAL] = "thread_local",
    [HOLDER_MAPPING] = "mapping", [HOLDER_OTHER] = "other",
};

static void *prepare(const struct report *report)
{
    return holders_create(report->found, &report->asked->subjects);
}

static char *remark_on(const struct holders *holders, const struct holder *holder)
{
    if (holder->kind == HOLDER_SHARED)
        return mem_string("several holders lead to these blocks");
    if (holder->kind != HOLDER_MAPPING)
        return mem_string(holder->object && !strstr(holder->name, basename(holder->object))
                              ? basename(holder->object)
                              : "");
    struct culprit culprit = site_culprit(holders->found, holder->site, 0, 0);
    return culprit_text(&culprit, LINE_WIDTH / 2);
}

static void write_holders(const struct report *report, const struct holders *holders)
{
    const struct column columns[] = {
        {"growth_bytes", holders->has_baseline ? "Growth" : NULL, COLUMN_BYTES},
        {"retained_bytes", holders->has_baseline ? "In new blocks" : "Retained", COLUMN_BYTES},
        {"retained_blocks", "Blocks", COLUMN_COUNT},
        {"name", "Holder", COLUMN_TEXT},
        {"kind", NULL, COLUMN_TEXT},
        {"object", NULL, COLUMN_TEXT},
        {"remark", "", COLUMN_REMARK},
    };
    bool is_text = report->output->format == FORMAT_TEXT;
    size_t count;
    uint32_t *order = holders_ranked(holders, &count);
    size_t shown = report_limit(report, count, USUAL_HOLDERS);
    struct table *table =
        table_begin(report->output, "holders", "Holders, with the blocks that they alone lead to",
                    columns, COUNT_OF(columns) - !is_text);
    for (size_t i = 0; i < shown; i++) {
        const struct holder *holder = &holders->items[order[i]];
        if (holders->has_baseline)
            table_signed(table, holder->growth);
        else
            table_text(table, NULL);
        table_number(table, holder->bytes);
        table_number(table, holder->blocks);
        char *name =
            is_text ? text_shortened(holder->name, LINE_WIDTH / 2) : mem_string(holder->name);
        table_text(table, name);
        table_text(table, holder_kinds[holder->kind]);
        table_text(table, holder->object);
        if (is_text) {
            char *remark = remark_on(holders, holder);
            table_text(table, remark);
            free(remark);
        }
        free(name);
    }
    table_end(table);
    report_omitted(report, count - shown, "holder", "holders");
    free(order);
}

static struct source_frame place_of(const struct holders *holders, const struct hold_step *step)
{
    return frame_at(site_walk(holders->found, step->site));
}

/* The place, and the user's line if that is another than `own`, which it then replaces. The caller
 * frees the text. */
static char *step_text(const struct holders *holders, const struct hold_step *step,
                       struct frame_walk *own)
{
    struct culprit culprit = site_culprit(holders->found, step->site, 0, 0);
    struct source_frame place = frame_at(culprit.place), caller = frame_at(culprit.own);
    struct source_frame previous = own->stack ? frame_at(*own) : (struct source_frame){0};
    *own = culprit.own;
    char *text = place_described("", &place);
    if (!own->stack || own->stack == culprit.place.stack ||
        (caller.label == previous.label && caller.line == previous.line))
        return text;
    char *lead = mem_format("%s for ", text), *longer = place_described(lead, &caller);
    free(lead);
    free(text);
    return longer;
}

/* The steps before this one, from the root on, for the caller to free. */
static uint32_t *steps_before(const struct hold_paths *paths, uint32_t last, size_t *count)
{
    *count = 0;
    for (uint32_t step = paths->steps[last].previous; step != NO_STEP;
         step = paths->steps[step].previous)
        ++*count;
    uint32_t *steps = mem_zeroed(*count, sizeof *steps);
    for (size_t i = *count; i-- > 0;)
        steps[i] = last = paths->steps[last].previous;
    return steps;
}

/* `cache → 200 blocks from load, doc.c:13 → these`. With `wraps`, long ones take several lines. */
static char *path_text(const struct holders *holders, uint32_t last, bool wraps)
{
    const struct hold_step *all = holders->paths.steps;
    size_t count;
    uint32_t *steps = steps_before(&holders->paths, last, &count);
    struct buffer buffer;
    FILE *file = buffer_open(&buffer);
    struct frame_walk own = {0};
    int column = INDENT + fprintf(file, "%s", holders->items[all[last].holder].name);
    for (size_t i = 0; i < count; i++) {
        const struct hold_step *step = &all[steps[i]];
        char *where = step_text(holders, step, &own);
        if (wraps && column + (int)strlen(where) + 2 * INDENT > LINE_WIDTH)
            column = INDENT + fprintf(file, "\n ");
        column += fprintf(file, ARROW "%s block%s from %s", text_count(step->all_blocks).text,
                          text_plural(step->all_blocks), where);
        free(where);
    }
    fputs(ARROW "these", file);
    buffer_close(&buffer);
    free(steps);
    return buffer.data;
}

static void print_path(const struct report *report, const struct holders *holders,
                       const struct held_place *held)
{
    FILE *file = report->output->file;
    const struct hold_step *step = &holders->paths.steps[held->step];
    char *where = step_text(holders, step, &(struct frame_walk){0}),
         *path = path_text(holders, held->step, true);
    fprintf(file, "  %10s  ", text_bytes(held->bytes).text);
    text_print(file, where);
    fprintf(file, "  (%s block%s", text_count(held->blocks).text, text_plural(held->blocks));
    if (step->bytes < held->bytes - held->bytes / 100)
        fprintf(file, "; %s of the bytes by this path", text_share(step->bytes, held->bytes).text);
    fputs(")\n", file);
    for (char *rest = path, *line; (line = strsep(&rest, "\n"));) {
        fprintf(file, "%*s", INDENT, "");
        text_print(file, line);
        fputc('\n', file);
    }
    free(path);
    free(where);
}

static void json_steps(struct json *json, const struct holders *holders, uint32_t last)
{
    size_t count;
    uint32_t *steps = steps_before(&holders->paths, last, &count);
    json_begin_array(json, "steps");
    for (size_t i = 0; i < count; i++) {
        struct source_frame place = place_of(holders, &holders->paths.steps[steps[i]]);
        json_begin_object(json, NULL);
        json_place(json, &place);
        json_unsigned(json, "blocks", holders->paths.steps[steps[i]].all_blocks);
        json_end_object(json);
    }
    json_end_array(json);
    free(steps);
}

static void add_path(const struct report *report, struct table *table,
                     const struct holders *holders, const struct held_place *held)
{
    const struct hold_step *step = &holders->paths.steps[held->step];
    struct source_frame place = place_of(holders, step);
    char *path = path_text(holders, held->step, false);
    table_number(table, held->bytes);
    table_number(table, held->blocks);
    table_number(table, step->bytes);
    table_place(table, &place, true);
    table_text(table, holders->items[step->holder].name);
    if (report->output->format == FORMAT_JSON) {
        struct culprit culprit = site_culprit(holders->found, step->site, 0, 0);
        json_culprit(&report->output->json, "callers", &culprit);
        json_steps(&report->output->json, holders, held->step);
    }
    table_text(table, path);
    free(path);
}

static void write_paths(const struct report *report, const struct holders *holders)
{
    static const struct column columns[] = {
        {"bytes", NULL, COLUMN_BYTES},      {"blocks", NULL, COLUMN_COUNT},
        {"path_bytes", NULL, COLUMN_BYTES}, PLACE_COLUMNS,
        {"holder", NULL, COLUMN_TEXT},      {"path", NULL, COLUMN_TEXT},
    };
    size_t count;
    struct held_place *places = hold_paths_ranked(&holders->paths, &count);
    size_t shown = report_limit(report, count, USUAL_PATHS);
    if (report->output->format != FORMAT_TEXT) {
        struct table *table =
            table_begin(report->output, "paths", NULL, columns, COUNT_OF(columns));
        for (size_t i = 0; i < shown; i++)
            add_path(report, table, holders, &places[i]);
        table_end(table);
    } else if (shown) {
        output_section(report->output, "Places, each with a shortest path from a root");
        for (size_t i = 0; i < shown; i++)
            print_path(report, holders, &places[i]);
        report_omitted(report, count - shown, "place", "places");
    }
    free(places);
}

static bool show_holders(const struct report *report, void *state, struct exp_error *error)
{
    (void)error;
    static const struct holders none;
    const struct holders *holders = state;
    struct model *model = report->found->model;
    warn_of_classes(report->found);
    totals_begin(report->found, report->output);
    if (!report->found->totals.has_classes) {
        holders = &none;
        if (report->output->format == FORMAT_TEXT)
            return true;
    } else if (model->selection->from && !holders->has_baseline) {
        model_note(model, "no_baseline",
                   "growth is not known without a snapshot at the window's start: record with "
                   "--scan on, and give --from a marker");
    }
    write_holders(report, holders);
    write_paths(report, holders);
    return true;
}

ANALYZER_VIEW(holders, .name = "holders", .takes_subject = true,
              .summary = "the globals, stacks and mappings that hold what is not lost",
              .prepare = prepare, .show = show_holders, .release = holders_destroy);
