/* `analyzer export pprof|folded|massif|html`. */
#include "analyzer/commands/profile_command.h"
#include "analyzer/export/folded.h"
#include "analyzer/export/massif.h"
#include "analyzer/export/pprof.h"
#include "analyzer/html/page.h"
#include "analyzer/replay/warnings.h"

#include <string.h>

struct format {
    void (*write)(struct profile *profile, FILE *file);
    /* Optional: whether the format can hold the profile. */
    bool (*check)(const struct profile *profile, struct exp_error *error);
    bool takes_metric;
};

static bool write_file(const struct format *format, struct profile *profile, const char *path,
                       struct exp_error *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    FILE *file = is_standard ? stdout : fopen(path, "we");
    if (!file)
        return exp_fail(error, "cannot write to %s: %m", path);
    format->write(profile, file);
    bool failed = ferror(file);
    if (!is_standard && (fclose(file) != 0 || failed))
        return exp_fail(error, "cannot write to %s: %m", path);
    struct model *model = profile->report->model;
    warn_of_symbols(model);
    for (size_t i = 0; i < model->warning_count; i++)
        if (!model->warnings[i].is_note)
            command_warn("%s", model->warnings[i].text);
    return true;
}

static enum command_status run(struct format format, char **arguments, struct exp_error *error)
{
    struct profile_command command;
    profile_command_init(&command);
    const char *path = NULL;
    const struct command_option options[] = {
        {"o", "FILE", "write here; - is standard output", &path, NULL},
        ANALYSIS_OPTIONS(&command.analysis),
        {format.takes_metric ? "metric" : NULL, "METRIC",
         "peak_bytes (default), leaked_bytes, leaked_blocks, bytes or allocs",
         &command.analysis.sort, NULL},
        {0},
    };
    bool done = profile_command_parse(&command, arguments, options, error) &&
                (path || exp_fail(error, "export needs -o FILE; - is standard output")) &&
                profile_command_open(&command, error) &&
                (!format.check || format.check(&command.profile, error)) &&
                write_file(&format, &command.profile, path, error);
    profile_command_deinit(&command);
    return done ? STATUS_DONE : STATUS_ERROR;
}

static enum command_status run_pprof(char **arguments, struct exp_error *error)
{
    return run((struct format){.write = pprof_write}, arguments, error);
}

static enum command_status run_folded(char **arguments, struct exp_error *error)
{
    return run((struct format){folded_write, folded_check, true}, arguments, error);
}

static enum command_status run_massif(char **arguments, struct exp_error *error)
{
    return run((struct format){massif_write, massif_check, false}, arguments, error);
}

static void write_page(struct profile *profile, FILE *file)
{
    struct page page;
    page_init(&page, profile);
    page_write(&page, file);
    page_deinit(&page);
}

static enum command_status run_html(char **arguments, struct exp_error *error)
{
    return run((struct format){.write = write_page}, arguments, error);
}

#define USAGE "[OPTION...] EXPERIMENT... -o FILE"

ANALYZER_EXPORT(pprof, .name = "pprof", .usage = USAGE,
                .summary = "a heap profile for pprof and continuous profilers", .run = run_pprof);
ANALYZER_EXPORT(folded, .name = "folded", .usage = USAGE,
                .summary = "a line for each stack, for flame graph tools", .run = run_folded);
ANALYZER_EXPORT(massif, .name = "massif", .usage = USAGE,
                .summary = "the heap over time, for ms_print and massif-visualizer",
                .run = run_massif);
ANALYZER_EXPORT(html, .name = "html", .usage = USAGE,
                .summary = "a report in one file, with a timeline and flame graphs",
                .run = run_html);
