#include "analyzer/serve/metrics.h"

#include "analyzer/output/frames.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void write_heading(FILE *file, const char *name, const char *help)
{
    fprintf(file, "# HELP heapledger_%s %s\n# TYPE heapledger_%s %s\n", name, help, name,
            strstr(name, "_total") ? "counter" : "gauge");
}

/* That the recording goes on, and that it keeps only statistics, is no fault to alert on. */
static bool is_a_gap(const struct model_warning *warning)
{
    return warning->incomplete && strcmp(warning->code, "live") != 0 &&
           strcmp(warning->code, "live_only") != 0;
}

static void write_totals(const struct findings *found, FILE *file)
{
    const struct model *model = found->model;
    uint64_t running = 0, incomplete = 0;
    for (size_t i = 0; i < model->process_count; i++)
        running += model->processes[i].running && !model->processes[i].hidden;
    for (size_t i = 0; i < model->warning_count; i++)
        incomplete += is_a_gap(&model->warnings[i]);
    const struct {
        const char *name, *help;
        uint64_t value;
    } metrics[] = {
        {"live_bytes", "Bytes that the running processes hold.", found->totals.live_bytes},
        {"live_blocks", "Blocks that the running processes hold.", found->totals.live_blocks},
        {"peak_bytes", "The most bytes that were live at once.", found->totals.peak_bytes},
        {"leaked_bytes", "Bytes that ended processes never freed.",
         found->totals.leaked_bytes - found->totals.live_bytes},
        {"allocated_bytes_total", "Bytes allocated.", found->totals.bytes},
        {"allocations_total", "Blocks allocated.", found->totals.allocs},
        {"frees_total", "Blocks freed.", found->totals.frees},
        {"processes", "Running processes.", model->followed ? running : 0},
        {"recording", "1 while the experiment is being recorded.", model->followed},
        {"behind", "1 while the server has not read all that is recorded.",
         model->followed && model->behind},
        {"warnings", "Warnings that something is missing from the figures.", incomplete},
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++) {
        write_heading(file, metrics[i].name, metrics[i].help);
        fprintf(file, "heapledger_%s{kind=\"%s\"} %" PRIu64 "\n", metrics[i].name,
                kind_names[found->kind], metrics[i].value);
    }
}

static void write_label(FILE *file, const char *name, const char *value)
{
    char *text = text_escaped(value, "");
    fprintf(file, ",%s=\"", name);
    for (const char *next = text; *next; next++)
        fprintf(file, strchr("\\\"", *next) ? "\\%c" : "%c", *next);
    fputc('"', file);
    free(text);
}

void metrics_write(const struct place_table *places, uint64_t limit, FILE *file)
{
    write_totals(places->found, file);
    write_heading(file, "place_live_bytes", "Bytes held by each of the places that hold most.");
    struct row *rows = places_ranked(places, METRIC_LIVE_BYTES);
    size_t count = rows_above_zero(rows, places->count, METRIC_LIVE_BYTES);
    for (size_t i = 0; i < count && i < limit; i++) {
        const struct place *place = &places->places[rows[i].index];
        char *location = frame_location(&place->frame, false);
        /* The id keeps apart places whose names and files are alike. */
        fprintf(file, "heapledger_place_live_bytes{kind=\"%s\",place=\"%" PRIu32 "\"",
                kind_names[places->found->kind], rows[i].index);
        write_label(file, "function", place->frame.label);
        write_label(file, "location", location);
        fprintf(file, "} %" PRIu64 "\n", place->figures.live_bytes);
        free(location);
    }
    free(rows);
}
