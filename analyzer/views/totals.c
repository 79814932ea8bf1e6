#include "analyzer/views/totals.h"

#include "analyzer/support/text.h"

#include <math.h>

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
    fprintf(file, "  in %s%s %s%s", errors.allocs ? "about " : "", text_count(count).text, unit,
            text_plural(count));
    if (report->kind == EXP_KIND_MMAP) {
        struct figures files = mapping_totals(report->model, true);
        fprintf(file, " (%s anonymous, %s file-backed)",
                text_bytes(bytes - metric_value(&files, metric)).text,
                text_bytes(metric_value(&files, metric)).text);
    }
}

void totals_print(struct report *report)
{
    const struct model *model = report->model;
    const struct figures *totals = &report->totals;
    FILE *file = report->output.file;
    const char *unit = report->kind == EXP_KIND_MMAP   ? "mapping"
                       : report->kind == EXP_KIND_JAVA ? "object"
                                                       : "block";
    print_total(report, "Peak", METRIC_PEAK_BYTES, totals->peak_blocks, unit);
    if (model->experiment_count > 1)
        fprintf(file, ", an upper bound: the sum of %zu peaks", model->experiment_count);
    else if (totals->peak_bytes)
        fprintf(file, ", at %s",
                text_duration(model->experiments[0].levels[report->kind].peak_time).text);
    fputc('\n', file);
    print_total(report, report_leak_title(report), METRIC_LEAKED_BYTES, totals->leaked_blocks,
                unit);
    fputs(model->stopped || model->live || !totals->leaked_blocks ? "\n" : ", never freed\n", file);
    print_total(report, "Allocated", METRIC_BYTES, totals->allocs, "call");
    fprintf(file, ", with %s free%s\n", text_count(totals->frees).text, text_plural(totals->frees));
}

static void json_figures_member(struct json *json, const char *key, struct figures figures)
{
    json_begin_object(json, key);
    json_figures(json, &figures);
    json_end_object(json);
}

void totals_json(struct report *report)
{
    const struct model *model = report->model;
    struct json *json = &report->output.json;
    json_figures_member(json, "totals", report->totals);
    json_string(json, "kind", kind_names[report->kind]);
    json_unsigned(json, "events", model->event_count);
    json_bool(json, "live_at_stop", model->stopped);
    json_bool(json, "peak_is_upper_bound", model->experiment_count > 1);
    if (model->experiment_count == 1)
        json_real(json, "peak_time",
                  (double)model->experiments[0].levels[report->kind].peak_time / 1e9);
    if (report->kind == EXP_KIND_MMAP) {
        json_figures_member(json, "anonymous", mapping_totals(model, false));
        json_figures_member(json, "file_backed", mapping_totals(model, true));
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
