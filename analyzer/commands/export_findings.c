/* `analyzer export pprof|folded|massif`. */
#include "analyzer/commands/export_findings.h"

#include "analyzer/export/folded.h"
#include "analyzer/export/massif.h"
#include "analyzer/export/pprof.h"
#include "analyzer/query/caveats.h"
#include "analyzer/query/lost.h"

#include <stdlib.h>
#include <string.h>

struct format {
    void (*write)(const struct report *report);
    /* Whether the format can hold the findings. */
    bool (*check)(const struct report *report, struct exp_error *error);
    const char *metrics;                     /* the help of --metric, if it takes that */
    void (*prepare)(struct findings *found); /* optional; before the replay */
};

bool export_prepare(struct analysis *analysis, const char *path, struct exp_error *error)
{
    return analysis_prepare_from_logs(analysis, error) &&
           (path || exp_fail(error, "export needs -o FILE; - is standard output"));
}

FILE *export_open(const char *path, struct exp_error *error)
{
    FILE *file = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
    if (!file)
        exp_error_set(error, "cannot write to %s: %m", path);
    return file;
}

bool export_close(struct analysis *analysis, FILE *file, const char *path, struct exp_error *error)
{
    bool failed = ferror(file);
    if (file != stdout && (fclose(file) != 0 || failed))
        return exp_fail(error, "cannot write to %s: %m", path);
    struct model *model = analysis->found.model;
    warn_of_symbols(model);
    for (size_t i = 0; i < model->warning_count; i++)
        if (!model->warnings[i].is_note)
            command_warn("%s", model->warnings[i].text);
    return true;
}

static bool write_file(const struct format *format, struct analysis *analysis, const char *path,
                       struct exp_error *error)
{
    FILE *file = export_open(path, error);
    if (!file)
        return false;
    analysis->output.file = file;
    format->write(&analysis->report);
    return export_close(analysis, file, path, error);
}

static bool has_metric(const struct report *report, struct exp_error *error)
{
    if (!metric_is_class(report->asked->sort) || report->found->totals.has_classes)
        return true;
    char *reason = missing_classes_explained(report->found);
    exp_fail(error, "%s has no %s: %s", report->found->model->experiments[0].path,
             metric_name(report->asked->sort), reason);
    free(reason);
    return false;
}

static enum command_status run(struct format format, char **arguments, struct exp_error *error)
{
    struct analysis analysis;
    analysis_init(&analysis);
    const char *path = NULL;
    const struct command_option options[] = {
        EXPORT_PATH_OPTION(&path),
        ANALYSIS_OPTIONS(&analysis),
        {format.metrics ? "metric" : NULL, "METRIC", format.metrics, &analysis.sort, NULL},
        {0},
    };
    bool done = command_parse(arguments, options, &analysis.paths, error) &&
                export_prepare(&analysis, path, error);
    if (done && format.prepare)
        format.prepare(&analysis.found);
    done = done && analysis_replay(&analysis, error) && has_metric(&analysis.report, error) &&
           format.check(&analysis.report, error) && write_file(&format, &analysis, path, error);
    analysis_deinit(&analysis);
    return done ? STATUS_DONE : STATUS_ERROR;
}

static bool check_pprof(const struct report *report, struct exp_error *error)
{
    return pprof_has_metric(report_sort(report, METRIC_LEAKED_BYTES)) ||
           exp_fail(error, "a pprof profile has no peak; --at peak gives the heap at that moment");
}

static void write_pprof(const struct report *report)
{
    pprof_write(report->found, report_sort(report, METRIC_LEAKED_BYTES), report->output->file);
}

static enum command_status run_pprof(char **arguments, struct exp_error *error)
{
    return run((struct format){write_pprof, check_pprof,
                               .metrics = "what viewers show first; lost_bytes adds all classes"},
               arguments, error);
}

static enum command_status run_folded(char **arguments, struct exp_error *error)
{
    return run(
        (struct format){folded_write, folded_check,
                        .metrics =
                            "peak_bytes (default), leaked_bytes, lost_bytes, bytes, allocs..."},
        arguments, error);
}

static enum command_status run_massif(char **arguments, struct exp_error *error)
{
    return run((struct format){massif_write, massif_check, .prepare = massif_prepare}, arguments,
               error);
}

ANALYZER_EXPORT(pprof, .name = "pprof", .usage = EXPORT_USAGE,
                .summary = "a heap profile for pprof and continuous profilers", .run = run_pprof);
ANALYZER_EXPORT(folded, .name = "folded", .usage = EXPORT_USAGE,
                .summary = "a line for each stack, for flame graph tools", .run = run_folded);
ANALYZER_EXPORT(massif, .name = "massif", .usage = EXPORT_USAGE,
                .summary = "the heap over time, for ms_print and massif-visualizer",
                .run = run_massif);
