/* One screen: the totals, then the places that made the peak, leaked and churned. */
#include "analyzer/output/attached.h"
#include "analyzer/output/culprit.h"
#include "analyzer/output/frames.h"
#include "analyzer/output/lost.h"
#include "analyzer/output/resident.h"
#include "analyzer/output/verdict.h"
#include "analyzer/query/caveats.h"
#include "analyzer/query/growing.h"
#include "analyzer/query/interpreter_losses.h"
#include "analyzer/query/lost.h"
#include "analyzer/symbols/function_name.h"
#include "analyzer/views/ranks.h"
#include "analyzer/views/view.h"

#include <stdlib.h>
#include <string.h>

enum { LINE_WIDTH = 100, PLACE_COLUMN = 22, USUAL_PLACES = 5, LOST_PLACES = 3 };
enum { OUTSIDE_HEAP_LINES = 4 }; /* the warning is long, and wraps */

enum section_index { PEAK, LOST, LEAKS, CHURN, SECTION_COUNT };

static const struct section {
    const char *key, *title;
    enum metric metric;
} sections[SECTION_COUNT] = {
    {"peak", "At the peak", METRIC_PEAK_BYTES},
    {"lost", NULL, METRIC_LOST_BYTES},
    {"leaks", NULL, METRIC_KEPT_BYTES},
    {"churn", "Most allocations", METRIC_ALLOCS},
};

static void print_shortened(FILE *file, const char *text, size_t width)
{
    char *part = text_shortened(text, width);
    text_print(file, part);
    free(part);
}

static void print_heading(const struct report *report)
{
    const struct model *model = report->found->model;
    const struct model_experiment *first = &model->experiments[0];
    FILE *file = report->output->file;
    output_section(report->output, NULL);
    text_print(file, first->path);
    if (model->experiment_count > 1)
        fprintf(file, " and %zu more", model->experiment_count - 1);
    if (model->process_count && model->processes[0].command[0]) {
        fputs(": ", file);
        print_shortened(file, model->processes[0].command, LINE_WIDTH * 2 / 3);
    }
    size_t threads = 0;
    for (size_t i = 0; i < model->thread_count; i++)
        if (model->threads[i].kind == report->found->kind &&
            model->threads[i].account.allocated.blocks)
            threads += 1 + model->threads[i].others;
    fprintf(file, "\n%s, %s process%s, %s allocating thread%s", text_duration(first->duration).text,
            text_count(model->process_count).text, model->process_count == 1 ? "" : "es",
            text_count(threads).text, text_plural(threads));
    const struct model_process *killed = model_killed_program(model, 0);
    if (killed)
        fprintf(file, "; ended by signal %d (%s)", killed->end_status,
                strsignal(killed->end_status));
    if (report->found->kind != EXP_KIND_MALLOC)
        fprintf(file, "; %s memory", kind_names[report->found->kind]);
    fputs("\n\n", file);
}

static void print_other_kinds(const struct report *report)
{
    bool any = false;
    for (enum exp_kind kind = 0; kind < EXP_KIND_COUNT; kind++) {
        uint64_t peak = other_peak(report->found, kind);
        if (peak)
            fprintf(report->output->file, "%s%s %s",
                    any ? ", " : "  Other peaks, by --kind: ", kind_names[kind],
                    text_bytes(peak).text);
        any |= peak != 0;
    }
    fputs(any ? "\n" : "", report->output->file);
}

static void print_lost_blocks(FILE *file, const struct figures *figures)
{
    fprintf(file, "  (%s block%s", text_count(figures->lost_blocks).text,
            text_plural(figures->lost_blocks));
    if (figures->indirectly_lost_bytes)
        fprintf(file, ", %s indirectly", text_bytes(figures->indirectly_lost_bytes).text);
    fputs(")\n", file);
}

/* A line under a place, unless the text is empty. Frees the text. */
static void print_remark(FILE *file, char *text)
{
    if (*text) {
        fprintf(file, "%*s  ", PLACE_COLUMN, "");
        text_print(file, text);
        fputc('\n', file);
    }
    free(text);
}

/* Those that are a launcher's have their line among the totals. */
static bool shows_helpers(const struct findings *found)
{
    struct figures launchers = launchers_figures(found);
    return findings_have_helpers(found) &&
           found->totals.leaked_blocks - found->totals.lasting_blocks >
               launchers.leaked_blocks - launchers.lasting_blocks;
}

static void print_place(const struct report *report, const struct place *place,
                        const struct culprit *culprit, enum metric metric)
{
    FILE *file = report->output->file;
    const struct figures *figures = &place->figures;
    uint64_t value = figures->of[metric];
    bool beside_helpers =
        metric == METRIC_KEPT_BYTES && shows_helpers(report->found) && !figures->has_shutdown;
    uint64_t whole = report->found->totals.of[beside_helpers ? METRIC_LEAKED_BYTES : metric];
    fprintf(file, "  %10s %6s   ", metric_text(metric, value).text, text_share(value, whole).text);
    char *name = function_name_short(place->frame.label);
    char *location = frame_location(&place->frame, false);
    print_shortened(file, name, LINE_WIDTH - PLACE_COLUMN);
    fputs(*location ? "  " : "", file);
    text_print(file, location);
    uint64_t blocks = metric == METRIC_PEAK_BYTES ? figures->peak_blocks : figures->kept_blocks;
    if (metric == METRIC_ALLOCS)
        fprintf(file, "  (%s each)\n", text_bytes(figures->bytes / (value ? value : 1)).text);
    else if (metric == METRIC_LOST_BYTES)
        print_lost_blocks(file, figures);
    else if (metric == METRIC_KEPT_BYTES)
        fprintf(file, "  (%s %s%s, %s)\n", text_count(blocks).text, kind_unit(report->found->kind),
                text_plural(blocks), verdict_text(&place->verdict).text);
    else if (blocks)
        fprintf(file, "  (%s %s%s)\n", text_count(blocks).text, kind_unit(report->found->kind),
                text_plural(blocks));
    else
        fputc('\n', file);

    print_remark(file, culprit_text(culprit, LINE_WIDTH - PLACE_COLUMN - 2));
    if (metric == METRIC_KEPT_BYTES && place->verdict.kind == VERDICT_GROWING)
        print_remark(file, verdict_evidence(report->found->model, &place->verdict));
    free(location);
    free(name);
}

static void add_row(struct table *table, const char *section, const struct place *place)
{
    table_text(table, section);
    table_figures(table, &place->figures);
    table_place(table, &place->frame, true);
    table_verdict(table, &place->verdict);
}

static void json_row(const struct report *report, const struct place *place,
                     const struct culprit *culprit)
{
    struct json *json = &report->output->json;
    json_begin_object(json, NULL);
    json_frame(json, &place->frame);
    json_figures(json, &place->figures);
    json_lasting(json, &place->figures);
    json_verdict(json, report->found->model, &place->verdict);
    json_culprit(json, "callers", culprit);
    json_end_object(json);
}

/* Warnings, evidence and what is lost take their lines from the places, so that the whole fits a
 * screen. */
static void share_out_places(const struct report *report, const struct place_table *places,
                             const struct place_table *structures, size_t usual[SECTION_COUNT])
{
    static const enum section_index donors[] = {CHURN, CHURN, PEAK, LEAKS,
                                                CHURN, PEAK,  PEAK, CHURN};
    struct findings *found = report->found;
    for (size_t i = 0; i < SECTION_COUNT; i++)
        usual[i] = i == LOST ? LOST_PLACES : USUAL_PLACES - (found->model->warning_count > 2);
    if (report->output->format != FORMAT_TEXT)
        return;
    size_t lines = lost_lines(found) + attached_lines(found), rows = 0, growing = 0;
    lines += found->totals.has_shutdown + (found->model->launcher_count != 0);
    lines += model_has_warning(found->model, "outside_heap") ? OUTSIDE_HEAP_LINES : 0;
    for (size_t i = 0; i < places->count; i++)
        growing += places->places[i].verdict.kind == VERDICT_GROWING;
    lines +=
        MIN(growing, usual[LEAKS]) + (found->totals.lasting_blocks < found->totals.leaked_blocks);
    for (size_t i = 0; i < structures->count; i++)
        rows += structures->places[i].figures.lost_bytes != 0;
    if (found->totals.has_classes)
        lines += 2 + 2 * MIN(rows, LOST_PLACES) + (!rows || interpreter_losses_of(found).name);
    for (size_t i = 0; i < MIN(lines / 2, COUNT_OF(donors)); i++)
        usual[donors[i]]--;
}

static void print_other_losses(struct findings *found, FILE *file, size_t rows)
{
    struct interpreter_losses losses = interpreter_losses_of(found);
    if (losses.name)
        fprintf(file, "  %10s %6s   %s's own, which it drops unfreed as it exits\n",
                text_bytes(losses.bytes).text,
                text_share(losses.bytes, found->totals.lost_bytes).text, losses.name);
    else if (!rows)
        lost_print_nothing(found, file);
}

/* `table` is for CSV. Gives whether the first place is a library's, called by the user's code. */
static bool write_section(const struct report *report, const struct section *section,
                          const struct place_table *places, size_t usual, struct table *table)
{
    struct output *output = report->output;
    enum metric metric = section->metric;
    struct row *rows = places_ranked(places, metric);
    size_t count = places->count
                       ? report_limit(report, rows_above_zero(rows, places->count, metric), usual)
                       : 0;
    bool has_helpers = metric == METRIC_KEPT_BYTES && shows_helpers(report->found);
    if (metric == METRIC_KEPT_BYTES && places->count)
        count = places_promote_growing(places, rows, count, report_limit(report, SIZE_MAX, usual));
    if (count)
        note_if_nameless(report->found->model, &places->places[rows[0].index].frame);
    if ((count || has_helpers || metric == METRIC_LOST_BYTES) && output->format == FORMAT_TEXT)
        output_section(output,
                       section->title ? section->title : metric_title(report->found, metric));
    if (output->format == FORMAT_JSON)
        json_begin_array(&output->json, section->key);
    bool leads_with_library = false;
    for (size_t i = 0; i < count; i++) {
        const struct place *place = &places->places[rows[i].index];
        struct culprit culprit = metric == METRIC_KEPT_BYTES
                                     ? place_leak_culprit(places, rows[i].index)
                                     : place_culprit(places, rows[i].index, metric);
        leads_with_library |=
            i == 0 && culprit.own.stack && culprit.own.stack != culprit.place.stack;
        if (table)
            add_row(table, section->key, place);
        else if (output->format == FORMAT_JSON)
            json_row(report, place, &culprit);
        else
            print_place(report, place, &culprit, metric);
    }
    if (output->format == FORMAT_JSON)
        json_end_array(&output->json);
    if (metric == METRIC_LOST_BYTES && output->format == FORMAT_TEXT)
        print_other_losses(report->found, output->file, count);
    if (has_helpers && output->format == FORMAT_TEXT)
        totals_print_helpers(report->found, output->file);
    free(rows);
    return leads_with_library;
}

/* Gives what write_section does of the first. */
static bool write_sections(const struct report *report, struct table *table)
{
    struct findings *found = report->found;
    bool is_text = report->output->format == FORMAT_TEXT;
    struct place_table places = {.found = found, .skips_launchers = is_text};
    struct place_table structures = {.found = found,
                                     .skips_launchers = is_text,
                                     .losses = is_text ? LOST_BY_OWN_STRUCTURE : LOST_BY_STRUCTURE};
    place_table_update(&places);
    if (found->totals.lost_blocks)
        place_table_update(&structures);
    size_t usual[SECTION_COUNT];
    share_out_places(report, &places, &structures, usual);
    bool suggests_mine = false;
    for (size_t turn = 0; turn < SECTION_COUNT; turn++) {
        /* A Java peak is mostly garbage, so there the leaks come first. */
        size_t i = found->kind == EXP_KIND_JAVA && turn <= LEAKS ? LEAKS - turn : turn;
        if (i == LOST ? found->totals.has_classes
                      : i == LEAKS || !is_text || !found->model->selection->at)
            suggests_mine |= write_section(report, &sections[i], i == LOST ? &structures : &places,
                                           usual[i], table) &&
                             turn == 0;
    }
    place_table_deinit(&structures);
    place_table_deinit(&places);
    return suggests_mine;
}

static void print_advice(const struct report *report, bool suggests_mine)
{
    FILE *file = report->output->file;
    output_section(report->output, NULL);
    fprintf(file, "Next: the views places, %s, calltree, timeline and lifetimes",
            report->found->totals.lost_blocks ? "lost" : "leaks");
    if (report->found->kind != EXP_KIND_MALLOC)
        fprintf(file, ", with --kind %s", kind_names[report->found->kind]);
    fputs(suggests_mine ? "; --mine PATH ranks your own lines.\n"
                        : "; analyzer --help lists all.\n",
          file);
}

static bool show_summary(const struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    static const struct column columns[] = {
        {"section", NULL, COLUMN_TEXT},
        FIGURE_COLUMNS,
        PLACE_COLUMNS,
        VERDICT_COLUMNS,
    };
    enum output_format format = report->output->format;
    struct table *table = NULL;
    if (format == FORMAT_TEXT) {
        print_heading(report);
        totals_print(report->found, report->output);
        totals_print_launchers(report->found, report->output->file);
        lost_print_remarks(report->found, report->output->file);
        resident_print(report->found, report->output->file);
        ranks_write_balance(report);
        print_other_kinds(report);
    } else if (format == FORMAT_JSON) {
        totals_json(report->found, &report->output->json);
        bigger_than_heap_json(report->found, &report->output->json);
        ranks_write_balance(report);
    } else {
        table = report_table(report, "places", NULL, columns, COUNT_OF(columns));
        add_row(table, "totals", &(struct place){.figures = report->found->totals});
    }

    bool suggests_mine = write_sections(report, table);
    note_hidden_losses(report->found);
    if (table)
        table_end(table);
    if (format == FORMAT_TEXT && report->found->totals.allocs)
        print_advice(report, suggests_mine);
    return true;
}

ANALYZER_VIEW(summary, .name = "summary", .alias = "overview",
              .summary = "the totals, and the lines that peaked, leaked and allocated most",
              .default_kind = SHOWS_USUAL_KIND, .show = show_summary);
