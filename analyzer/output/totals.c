#include "analyzer/output/totals.h"

#include "analyzer/output/attached.h"
#include "analyzer/output/lost.h"
#include "analyzer/output/resident.h"

#include <math.h>
#include <stdlib.h>

/* Half the width of a 95% confidence interval. */
static uint64_t margin(double variance)
{
    return variance > 0 ? (uint64_t)fmin(1.96 * sqrt(variance) + 0.5, 0x1p63) : 0;
}

static struct figures margins(const struct findings *found)
{
    const struct variances *variances = &found->model->ledgers[found->kind].variances;
    return (struct figures){
        .allocs = margin(variances->allocs),
        .bytes = margin(variances->bytes),
        .leaked_bytes = margin(variances->leaked + variances->live),
        .lasting_bytes = margin(variances->unfinished + variances->live),
        /* The sizes of those samples are not known, so this is an upper bound. */
        .kept_bytes = margin((double)found->totals.kept_bytes * (double)found->model->sample_bytes),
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

static void print_total(const struct findings *found, FILE *file, const char *title,
                        enum metric metric, uint64_t count, const char *unit)
{
    uint64_t bytes = found->totals.of[metric];
    struct figures errors = margins(found);
    fprintf(file, "  %-12s %9s", title, text_bytes(bytes).text);
    if (errors.of[metric] && bytes)
        fprintf(file, " +/- %s", text_share(errors.of[metric], bytes).text);
    if (count || !bytes) /* live statistics know no number of blocks at the peak */
        fprintf(file, "  in %s%s %s%s", errors.allocs ? "about " : "", text_count(count).text, unit,
                text_plural(count));
    if (found->kind == EXP_KIND_MMAP) {
        struct figures files = mapping_totals(found->model, true);
        fprintf(file, " (%s anonymous, %s file-backed)", text_bytes(bytes - files.of[metric]).text,
                text_bytes(files.of[metric]).text);
    }
}

static void print_selection(const struct findings *found, FILE *file)
{
    const struct model *model = found->model;
    char *options = selection_describe(model->selection);
    if (*options) {
        fputs("  Selected: ", file);
        text_print(file, options);
        const struct model_experiment *first = &model->experiments[0];
        if (model->experiment_count == 1 && first->window.from > first->duration)
            fprintf(file, " (after the end, at %s)", text_duration(first->duration).text);
        else if (model->experiment_count == 1 && (first->cut || first->window.from))
            fprintf(file, " (from %s to %s)", text_duration(first->window.from).text,
                    text_duration(first->duration).text);
        fputc('\n', file);
    }
    free(options);
}

static struct figures suppressed_by(const struct findings *found, size_t rule)
{
    struct account account = {.leaked =
                                  found->model->suppressed[rule * EXP_KIND_COUNT + found->kind]};
    return account_figures(&account, &(struct classes){0}, 0);
}

static void print_suppressed(const struct findings *found, FILE *file)
{
    const struct selection *selection = found->model->selection;
    if (!selection->suppression_files.count)
        return;
    struct figures sum = {0};
    size_t rules = selection->suppressions.patterns.list.count, used = 0;
    for (size_t i = 0; i < rules; i++) {
        struct figures figures = suppressed_by(found, i);
        figures_add(&sum, &figures);
        used += figures.leaked_blocks != 0;
    }
    fprintf(file, "  %-12s %9s  in %s block%s, by %zu of %zu rule%s\n", "Suppressed",
            text_bytes(sum.leaked_bytes).text, text_count(sum.leaked_blocks).text,
            text_plural(sum.leaked_blocks), used, rules, text_plural(rules));
}

static void json_selection(const struct findings *found, struct json *json)
{
    const struct selection *selection = found->model->selection;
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
        json_unsigned(json, "blocks", suppressed_by(found, i).leaked_blocks);
        json_unsigned(json, "bytes", suppressed_by(found, i).leaked_bytes);
        json_end_object(json);
    }
    json_end_array(json);
}

void totals_begin(const struct findings *found, struct output *output)
{
    char *options = selection_describe(found->model->selection);
    bool is_selected = *options || found->model->selection->suppression_files.count;
    if (output->format == FORMAT_JSON) {
        totals_json(found, &output->json);
    } else if (output->format == FORMAT_TEXT && (is_selected || model_attachment(found->model))) {
        output_section(output, NULL);
        if (is_selected)
            totals_print(found, output);
        else
            attached_print_heading(found->model, output->file);
    }
    free(options);
}

static void print_left(const struct findings *found, FILE *file)
{
    const struct figures *totals = &found->totals;
    const char *unit = kind_unit(found->kind);
    struct leakers leakers = leaking_processes(found);
    bool is_split = findings_have_ended_leaks(found);
    enum metric metric = is_split ? METRIC_LASTING_BYTES : METRIC_LEAKED_BYTES;
    print_total(found, file, metric_title(found, metric), metric,
                is_split ? totals->lasting_blocks : totals->leaked_blocks, unit);
    fputs(findings_saw_end(found) && totals->leaked_blocks ? ", never freed" : "", file);
    fputs(findings_end_at_detach(found) ? ", at the detach" : "", file);
    /* The leakers can be told apart only once the replay has closed. */
    bool knows_processes = !found->model->followed;
    size_t processes = leakers.all - (is_split ? leakers.passing : 0);
    if (processes > 1 && knows_processes)
        fprintf(file, ", summed over %s processes", text_count(processes).text);
    fputc('\n', file);
    if (!is_split)
        return;
    uint64_t blocks = totals->leaked_blocks - totals->lasting_blocks;
    fprintf(file, "  %-12s %9s  in %s %s%s, never freed by ", "Leaked",
            text_bytes(totals->leaked_bytes - totals->lasting_bytes).text, text_count(blocks).text,
            unit, text_plural(blocks));
    if (knows_processes)
        fprintf(file, "%s ", text_count(leakers.passing).text);
    fputs(knows_processes && leakers.passing == 1 ? "process that has ended\n"
                                                  : "processes that have ended\n",
          file);
}

static void print_kept(const struct findings *found, FILE *file)
{
    if (!found->totals.has_shutdown)
        return;
    size_t scripts = found->model->shutdown_count;
    print_total(found, file, metric_title(found, METRIC_KEPT_BYTES), METRIC_KEPT_BYTES,
                found->totals.kept_blocks, kind_unit(found->kind));
    if (scripts == 1)
        fputs(", before the interpreter's teardown\n", file);
    else
        fprintf(file, ", before the teardown of %s interpreters\n", text_count(scripts).text);
}

void totals_print_launchers(const struct findings *found, FILE *file)
{
    struct figures figures = launchers_figures(found);
    size_t count = found->model->launcher_count;
    if (!figures.allocs)
        return;
    fprintf(file, "  %-12s %9s  process%s in front of the program, not shown below", "Shell",
            text_count(count).text, count == 1 ? "" : "es");
    if (figures.leaked_bytes)
        fprintf(file, ", left %s", text_bytes(figures.leaked_bytes).text);
    fputc('\n', file);
}

/* Of the only selected process; else 0. */
static uint64_t inherited_bytes(const struct findings *found)
{
    const struct model *model = found->model;
    uint64_t bytes = 0, selected = 0;
    for (size_t i = 0; i < model->process_count; i++) {
        selected += !model->processes[i].hidden;
        bytes += model->processes[i].hidden ? 0 : model->processes[i].inherited_bytes;
    }
    return selected == 1 && found->kind == EXP_KIND_MALLOC ? bytes : 0;
}

static void print_inherited(const struct findings *found, FILE *file)
{
    if (inherited_bytes(found))
        fprintf(file, "  %-12s %9s  more, from before its fork: the view memory has the places\n",
                "Inherited", text_bytes(inherited_bytes(found)).text);
}

void totals_print_helpers(const struct findings *found, FILE *file)
{
    if (!findings_have_helpers(found))
        return;
    uint64_t bytes = found->totals.leaked_bytes - found->totals.lasting_bytes;
    fprintf(file, "  %10s %6s   left by %s short-lived processes: see places --sort leaked\n",
            text_bytes(bytes).text, text_share(bytes, found->totals.leaked_bytes).text,
            text_count(leaking_processes(found).passing).text);
}

static void json_passing(const struct findings *found, struct json *json)
{
    const struct figures *totals = &found->totals;
    if (inherited_bytes(found))
        json_unsigned(json, "inherited_bytes", inherited_bytes(found));
    if (totals->lasting_blocks >= totals->leaked_blocks || found->model->followed)
        return;
    json_begin_object(json, findings_have_helpers(found) ? "short_lived" : "ended");
    json_unsigned(json, "processes", leaking_processes(found).passing);
    json_unsigned(json, "leaked_bytes", totals->leaked_bytes - totals->lasting_bytes);
    json_unsigned(json, "leaked_blocks", totals->leaked_blocks - totals->lasting_blocks);
    json_end_object(json);
}

void totals_print(const struct findings *found, struct output *output)
{
    const struct model *model = found->model;
    const struct figures *totals = &found->totals;
    FILE *file = output->file;
    const char *unit = kind_unit(found->kind);
    attached_print_heading(model, file);
    print_selection(found, file);
    print_total(found, file, "Peak", METRIC_PEAK_BYTES, totals->peak_blocks, unit);
    if (model->experiment_count > 1)
        fprintf(file, ", an upper bound: the sum of %zu peaks", model->experiment_count);
    else if (totals->peak_blocks)
        fprintf(file, ", at %s",
                text_duration(model->experiments[0].levels[found->kind].peak_time).text);
    fputc('\n', file);
    print_kept(found, file);
    print_left(found, file);
    print_inherited(found, file);
    lost_print_totals(found, file);
    print_suppressed(found, file);
    print_total(found, file, "Allocated", METRIC_BYTES, totals->allocs, "call");
    fprintf(file, ", with %s free%s\n", text_count(totals->frees).text, text_plural(totals->frees));
    attached_print_frees(found, file);
    uint64_t failed = ledger_failed_calls(&model->ledgers[found->kind]);
    if (failed)
        fprintf(file,
                "  %-12s %9s  call%s failed and got no memory: the view counters says which\n",
                "Failed", text_count(failed).text, text_plural(failed));
}

void totals_json(const struct findings *found, struct json *json)
{
    const struct model *model = found->model;
    json_figures_member(json, "totals", &found->totals);
    json_string(json, "kind", kind_names[found->kind]);
    json_selection(found, json);
    attached_json(found, json);
    json_passing(found, json);
    if (found->totals.has_shutdown) {
        json_begin_object(json, "shutdown");
        json_unsigned(json, "processes", model->shutdown_count);
        json_kept(json, &found->totals);
        json_end_object(json);
    }
    lost_json(found, json);
    outside_heap_json(found, json);
    json_unsigned(json, "events", model->event_count);
    json_unsigned(json, "failed_calls", ledger_failed_calls(&model->ledgers[found->kind]));
    json_bool(json, "live_at_stop", model->stopped);
    json_bool(json, "peak_is_upper_bound", model->experiment_count > 1);
    if (model->experiment_count == 1)
        json_real(json, "peak_time",
                  (double)model->experiments[0].levels[found->kind].peak_time / 1e9);
    if (found->kind == EXP_KIND_MMAP) {
        struct figures anonymous = mapping_totals(model, false),
                       files = mapping_totals(model, true);
        json_figures_member(json, "anonymous", &anonymous);
        json_figures_member(json, "file_backed", &files);
    }
    if (!model->sample_bytes)
        return;
    struct figures errors = margins(found);
    json_unsigned(json, "sample_bytes", model->sample_bytes);
    json_begin_object(json, "margins");
    json_unsigned(json, "allocs", errors.allocs);
    json_unsigned(json, "bytes", errors.bytes);
    json_unsigned(json, "leaked_bytes", errors.leaked_bytes);
    json_unsigned(json, "peak_bytes", errors.peak_bytes);
    json_end_object(json);
}

void totals_json_so_far(const struct findings *found, struct json *json)
{
    const struct model *model = found->model;
    totals_json(found, json);
    json_bool(json, "recording", model->followed);
    json_bool(json, "behind", model->followed && model->behind);
    json_real(json, "duration", (double)model->experiments[0].duration / 1e9);
    json_begin_object(json, "live");
    json_unsigned(json, "bytes", found->totals.live_bytes);
    json_unsigned(json, "blocks", found->totals.live_blocks);
    json_end_object(json);
}
