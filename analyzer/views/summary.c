/* One screen: the totals, then the places that made the peak, leaked and churned. */
#include "analyzer/output/text.h"
#include "analyzer/replay/warnings.h"
#include "analyzer/symbols/function_name.h"
#include "analyzer/views/frames.h"
#include "analyzer/views/place_ranking.h"
#include "analyzer/views/ranks.h"
#include "analyzer/views/totals.h"
#include "analyzer/views/verdicts.h"

#include <stdlib.h>
#include <string.h>

enum { LINE_WIDTH = 100, PLACE_COLUMN = 22, USUAL_PLACES = 5, NOTABLE_GAP = 16 << 20 };

static const struct section {
    const char *key, *title;
    enum metric metric;
} sections[] = {
    {"peak", "At the peak", METRIC_PEAK_BYTES},
    {"leaks", NULL, METRIC_LEAKED_BYTES},
    {"churn", "Most allocations", METRIC_ALLOCS},
};

static void print_shortened(FILE *file, const char *text, size_t width)
{
    char *part = text_shortened(text, width);
    text_print(file, part);
    free(part);
}

static void print_heading(struct report *report)
{
    const struct model *model = report->model;
    const struct model_experiment *first = &model->experiments[0];
    FILE *file = report->output.file;
    output_section(&report->output, NULL);
    text_print(file, first->path);
    if (model->experiment_count > 1)
        fprintf(file, " and %zu more", model->experiment_count - 1);
    if (model->process_count && model->processes[0].command[0]) {
        fputs(": ", file);
        print_shortened(file, model->processes[0].command, LINE_WIDTH * 2 / 3);
    }
    size_t threads = 0;
    for (size_t i = 0; i < model->thread_count; i++)
        threads +=
            model->threads[i].kind == report->kind && model->threads[i].account.allocated.blocks;
    fprintf(file, "\n%s, %s process%s, %s allocating thread%s", text_duration(first->duration).text,
            text_count(model->process_count).text, model->process_count == 1 ? "" : "es",
            text_count(threads).text, text_plural(threads));
    const struct model_process *killed = model_killed_program(model, 0);
    if (killed)
        fprintf(file, "; ended by signal %d (%s)", killed->end_status,
                strsignal(killed->end_status));
    if (report->kind != EXP_KIND_MALLOC)
        fprintf(file, "; %s memory", kind_names[report->kind]);
    fputs("\n\n", file);
}

static void print_other_kinds(struct report *report)
{
    bool any = false;
    for (enum exp_kind kind = 0; kind < EXP_KIND_COUNT; kind++) {
        uint64_t peak = kind == report->kind ? 0 : model_totals(report->model, kind).peak_bytes;
        if (peak)
            fprintf(report->output.file, "%s%s %s",
                    any ? ", " : "  Other peaks, by --kind: ", kind_names[kind],
                    text_bytes(peak).text);
        any |= peak != 0;
    }
    fputs(any ? "\n" : "", report->output.file);
}

/* Of the process that is furthest above its live blocks, if it is twice their size. */
static void write_footprint(struct report *report)
{
    const struct model *model = report->model;
    const struct model_process *widest = NULL;
    double gap = NOTABLE_GAP;
    for (size_t i = 0; i < model->process_count; i++) {
        const struct footprint *own = &model->processes[i].widest_gap;
        if (footprint_gap(*own) > gap) {
            gap = footprint_gap(*own);
            widest = &model->processes[i];
        }
    }
    if (!widest || widest->widest_gap.resident / 2 <= widest->widest_gap.live ||
        model_has_warning(model, "live_only") || report->kind != EXP_KIND_MALLOC ||
        selection_hides_blocks(model->selection))
        return;
    const struct footprint *footprint = &widest->widest_gap;
    struct json *json = &report->output.json;
    if (report->output.format == FORMAT_JSON) {
        json_begin_object(json, "bigger_than_heap");
        json_unsigned(json, "pid", widest->pid);
        json_real(json, "time", (double)footprint->time / 1e9);
        json_unsigned(json, "resident_bytes", footprint->resident);
        json_unsigned(json, "live_bytes", footprint->live);
        json_end_object(json);
    } else {
        fprintf(report->output.file,
                "  %-12s %9s  at %s, with only %s in live blocks: the view memory says why\n",
                "Resident", text_bytes(footprint->resident).text,
                text_duration(footprint->time).text, text_bytes(footprint->live).text);
    }
}

static void print_place(struct report *report, const struct place *place, enum metric metric)
{
    FILE *file = report->output.file;
    const struct figures *figures = &place->figures;
    uint64_t value = metric_value(figures, metric);
    fprintf(file, "  %10s %6s   ", metric_text(metric, value).text,
            text_share(value, metric_value(&report->totals, metric)).text);
    char *name = function_name_short(place->frame.label);
    char *location = frame_location(&place->frame, false);
    print_shortened(file, name, LINE_WIDTH - PLACE_COLUMN);
    fputs(*location ? "  " : "", file);
    text_print(file, location);
    uint64_t blocks = metric == METRIC_PEAK_BYTES ? figures->peak_blocks : figures->leaked_blocks;
    if (metric == METRIC_ALLOCS)
        fprintf(file, "  (%s each)\n", text_bytes(figures->bytes / (value ? value : 1)).text);
    else if (metric == METRIC_LEAKED_BYTES)
        fprintf(file, "  (%s %s%s, %s)\n", text_count(blocks).text, report_unit(report),
                text_plural(blocks), leak_verdict_text(&place->trend, figures).text);
    else if (blocks)
        fprintf(file, "  (%s %s%s)\n", text_count(blocks).text, report_unit(report),
                text_plural(blocks));
    else
        fputc('\n', file);

    char *callers = place_callers(place, metric, LINE_WIDTH - PLACE_COLUMN - 2);
    if (*callers) {
        fprintf(file, "%*s  ", PLACE_COLUMN, "");
        text_print(file, callers);
        fputc('\n', file);
    }
    free(callers);
    free(location);
    free(name);
}

static void print_section(struct report *report, const struct section *section,
                          const struct place *places, size_t count)
{
    if (count)
        output_section(&report->output,
                       section->title ? section->title : report_leak_title(report));
    for (size_t i = 0; i < count; i++)
        print_place(report, &places[i], section->metric);
}

static void add_row(struct table *table, const struct report *report, const char *section,
                    const struct place *place)
{
    table_text(table, section);
    table_figures(table, &place->figures);
    table_place(table, report, &place->frame, true);
    table_leak_verdict(table, &place->trend,
                       place->frame.label ? &place->figures : &(struct figures){0});
}

static void json_section(struct json *json, const char *key, const struct place *places,
                         size_t count)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        json_frame(json, &places[i].frame);
        json_figures(json, &places[i].figures);
        if (places[i].figures.leaked_blocks)
            json_leak_verdict(json, &places[i].trend, &places[i].figures);
        json_end_object(json);
    }
    json_end_array(json);
}

/* Warnings take their lines from the places, so that the whole stays within a screen. */
static size_t usual_places(const struct model *model)
{
    return model->warning_count > 2 ? USUAL_PLACES - 1 : USUAL_PLACES;
}

static void print_advice(struct report *report)
{
    output_section(&report->output, NULL);
    fputs("Next: the views peak, leaks, calltree, timeline and lifetimes", report->output.file);
    if (report->kind != EXP_KIND_MALLOC)
        fprintf(report->output.file, ", with --kind %s", kind_names[report->kind]);
    fputs("; analyzer --help lists all.\n", report->output.file);
}

static bool show_summary(struct report *report, void *state, struct exp_error *error)
{
    (void)state;
    (void)error;
    static const struct column columns[] = {
        {"section", NULL, COLUMN_TEXT},
        FIGURE_COLUMNS,
        PLACE_COLUMNS,
        VERDICT_COLUMNS,
    };
    enum output_format format = report->output.format;
    struct table *table = NULL;
    if (format == FORMAT_TEXT) {
        print_heading(report);
        totals_print(report);
        write_footprint(report);
        ranks_write_balance(report);
        print_other_kinds(report);
    } else if (format == FORMAT_JSON) {
        totals_json(report);
        write_footprint(report);
        ranks_write_balance(report);
    } else {
        table = table_begin(&report->output, "places", NULL, columns, COUNT_OF(columns));
        add_row(table, report, "totals", &(struct place){.figures = report->totals});
    }

    struct place_ranking *ranking = place_ranking_create(report);
    size_t limit = report->limit == LIMIT_DEFAULT ? usual_places(report->model) : report->limit;
    for (size_t turn = 0; turn < COUNT_OF(sections); turn++) {
        /* A Java peak is mostly garbage, so there the leaks come first. */
        const struct section *section =
            &sections[report->kind == EXP_KIND_JAVA && turn < 2 ? 1 - turn : turn];
        if (format == FORMAT_TEXT && report->model->selection->at &&
            section->metric != METRIC_LEAKED_BYTES)
            continue;
        size_t count;
        struct place *places = section->metric == METRIC_LEAKED_BYTES
                                   ? place_ranking_leaks(ranking, limit, &count)
                                   : place_ranking_top(ranking, section->metric, limit, &count);
        if (count)
            note_if_nameless(report->model, &places[0].frame);
        if (format == FORMAT_TEXT)
            print_section(report, section, places, count);
        else if (format == FORMAT_JSON)
            json_section(&report->output.json, section->key, places, count);
        for (size_t i = 0; table && i < count; i++)
            add_row(table, report, section->key, &places[i]);
        free(places);
    }
    place_ranking_destroy(ranking);
    if (table)
        table_end(table);
    if (format == FORMAT_TEXT && report->totals.allocs)
        print_advice(report);
    return true;
}

static enum exp_kind summary_kind(const struct model *model)
{
    return model_totals(model, EXP_KIND_JAVA).allocs ? EXP_KIND_JAVA : EXP_KIND_MALLOC;
}

ANALYZER_VIEW(summary, .name = "summary", .alias = "overview",
              .summary = "the totals, and the places that made the peak, leaked and churned",
              .default_kind = summary_kind, .show = show_summary);
