#include "analyzer/views/totals.h"

#include "analyzer/output/text.h"

#include <math.h>
#include <stdlib.h>

/* Half the width of a 95% confidence interval. */
static uint64_t margin(double variance)
{
    return variance > 0 ? (uint64_t)fmin(1.96 * sqrt(variance) + 0.5, 0x1p63) : 0;
}

static struct figures margins(const struct report *report)
{
    const struct variances *variances = &report->model->ledgers[report->kind].variances;
    return (struct figures){
        .allocs = margin(variances->allocs),
        .bytes = margin(variances->bytes),
        .leaked_bytes = margin(variances->leaked + variances->live),
        .peak_bytes = margin(variances->earlier_peaks + variances->at_peak),
    };
}

static struct figures mapping_totals(const struct model *model, bool file_backed)
{
    struct figures sum = {0};
    for (size_t i = 0; i < model->site_count; i++) {
        if (model->sites[i].kind == EXP_KIND_MMAP && model->sites[i].file_backed == file_backed) {
            struct figures figures = model_site_figures(model, &model->sites[i]);
            figures_add(&sum, &figures);
        }
    }
    return sum;
}

static void print_total(const struct report *report, const char *title, enum metric metric,
                        uint64_t count, const char *unit)
{
    FILE *file = report->output.file;
    uint64_t bytes = metric_value(&report->totals, metric);
    struct figures errors = margins(report);
    fprintf(file, "  %-12s %9s", title, text_bytes(bytes).text);
    if (metric_value(&errors, metric))
        fprintf(file, " +/- %s", text_share(metric_value(&errors, metric), bytes).text);
    if (count || !bytes) /* live statistics know no number of blocks at the peak */
        fprintf(file, "  in %s%s %s%s", errors.allocs ? "about " : "", text_count(count).text, unit,
                text_plural(count));
    if (report->kind == EXP_KIND_MMAP) {
        struct figures files = mapping_totals(report->model, true);
        fprintf(file, " (%s anonymous, %s file-backed)",
                text_bytes(bytes - metric_value(&files, metric)).text,
                text_bytes(metric_value(&files, metric)).text);
    }
}

static void print_selection(struct report *report)
{
    const struct model *model = report->model;
    FILE *file = report->output.file;
    char *options = selection_describe(model->selection);
    if (*options) {
        fputs("  Selected: ", file);
        text_print(file, options);
        const struct model_experiment *first = &model->experiments[0];
        if (model->experiment_count == 1 && (first->cut || first->window.from))
            fprintf(file, " (from %s to %s)", text_duration(first->window.from).text,
                    text_duration(first->duration).text);
        fputc('\n', file);
    }
    free(options);
}

static struct figures suppressed_by(const struct report *report, size_t rule)
{
    struct account account = {.leaked =
                                  report->model->suppressed[rule * EXP_KIND_COUNT + report->kind]};
    return account_figures(&account, 0);
}

static void print_suppressed(const struct report *report)
{
    const struct selection *selection = report->model->selection;
    if (!selection->suppression_files.count)
        return;
    struct figures sum = {0};
    size_t rules = selection->suppressions.patterns.list.count, used = 0;
    for (size_t i = 0; i < rules; i++) {
        struct figures figures = suppressed_by(report, i);
        figures_add(&sum, &figures);
        used += figures.leaked_blocks != 0;
    }
    fprintf(report->output.file, "  %-12s %9s  in %s block%s, by %zu of %zu rule%s\n", "Suppressed",
            text_bytes(sum.leaked_bytes).text, text_count(sum.leaked_blocks).text,
            text_plural(sum.leaked_blocks), used, rules, text_plural(rules));
}

static void json_selection(struct report *report)
{
    const struct selection *selection = report->model->selection;
    struct json *json = &report->output.json;
    char *options = selection_describe(selection);
    if (*options)
        json_string(json, "selection", options);
    free(options);
    if (!selection->suppression_files.count)
        return;
    json_begin_array(json, "suppressions");
    for (size_t i = 0; i < selection->suppressions.patterns.list.count; i++) {
        json_begin_object(json, NULL);
        json_string(json, "pattern", selection->suppressions.patterns.list.items[i]);
        json_unsigned(json, "blocks", suppressed_by(report, i).leaked_blocks);
        json_unsigned(json, "bytes", suppressed_by(report, i).leaked_bytes);
        json_end_object(json);
    }
    json_end_array(json);
}

void totals_begin(struct report *report)
{
    char *options = selection_describe(report->model->selection);
    if (report->output.format == FORMAT_JSON) {
        totals_json(report);
    } else if (report->output.format == FORMAT_TEXT &&
               (*options || report->model->selection->suppression_files.count)) {
        output_section(&report->output, NULL);
        totals_print(report);
    }
    free(options);
}

void totals_print(struct report *report)
{
    const struct model *model = report->model;
    const struct figures *totals = &report->totals;
    FILE *file = report->output.file;
    const char *unit = report_unit(report);
    print_selection(report);
    print_total(report, "Peak", METRIC_PEAK_BYTES, totals->peak_blocks, unit);
    if (model->experiment_count > 1)
        fprintf(file, ", an upper bound: the sum of %zu peaks", model->experiment_count);
    else if (totals->peak_blocks)
        fprintf(file, ", at %s",
                text_duration(model->experiments[0].levels[report->kind].peak_time).text);
    fputc('\n', file);
    print_total(report, report_leak_title(report), METRIC_LEAKED_BYTES, totals->leaked_blocks,
                unit);
    fputs(report_saw_end(report) && totals->leaked_blocks ? ", never freed\n" : "\n", file);
    print_suppressed(report);
    print_total(report, "Allocated", METRIC_BYTES, totals->allocs, "call");
    fprintf(file, ", with %s free%s\n", text_count(totals->frees).text, text_plural(totals->frees));
}

void totals_json(struct report *report)
{
    const struct model *model = report->model;
    struct json *json = &report->output.json;
    json_figures_member(json, "totals", &report->totals);
    json_string(json, "kind", kind_names[report->kind]);
    json_selection(report);
    json_unsigned(json, "events", model->event_count);
    json_bool(json, "live_at_stop", model->stopped);
    json_bool(json, "peak_is_upper_bound", model->experiment_count > 1);
    if (model->experiment_count == 1)
        json_real(json, "peak_time",
                  (double)model->experiments[0].levels[report->kind].peak_time / 1e9);
    if (report->kind == EXP_KIND_MMAP) {
        struct figures anonymous = mapping_totals(model, false),
                       files = mapping_totals(model, true);
        json_figures_member(json, "anonymous", &anonymous);
        json_figures_member(json, "file_backed", &files);
    }
    if (!model->sample_bytes)
        return;
    struct figures errors = margins(report);
    json_unsigned(json, "sample_bytes", model->sample_bytes);
    json_begin_object(json, "margins");
    json_unsigned(json, "allocs", errors.allocs);
    json_unsigned(json, "bytes", errors.bytes);
    json_unsigned(json, "leaked_bytes", errors.leaked_bytes);
    json_unsigned(json, "peak_bytes", errors.peak_bytes);
    json_end_object(json);
}
