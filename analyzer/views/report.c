#include "analyzer/views/report.h"

#include "analyzer/symbols/function_name.h"
#include "experiments/base/suggest.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* As in JSON, for short, and as in gprofng. */
static const char *const metric_names[METRIC_COUNT][3] = {
    [METRIC_PEAK_BYTES] = {"peak_bytes", "peak"},
    [METRIC_LEAKED_BYTES] = {"leaked_bytes", "leaked", "heapleakbytes"},
    [METRIC_LEAKED_BLOCKS] = {"leaked_blocks", "leaks", "heapleakcnt"},
    [METRIC_BYTES] = {"bytes", "allocated", "heapallocbytes"},
    [METRIC_ALLOCS] = {"allocs", "count", "heapalloccnt"},
};

const char *metric_name(enum metric metric)
{
    return metric_names[metric][0];
}

bool metric_parse(const char *name, enum metric *metric, enum scope *scope, struct exp_error *error)
{
    /* gprofng's prefixes: i, e or both, then how to show it. */
    size_t flavour = strspn(name, "ie"), style = strspn(name + flavour, ".%+");
    *scope = !flavour || !style ? SCOPE_USUAL : name[0] == 'e' ? SCOPE_EXCLUSIVE : SCOPE_INCLUSIVE;
    name += *scope == SCOPE_USUAL ? 0 : flavour + style;
    struct suggestion suggestion = {.typed = name};
    for (*metric = 0; *metric < METRIC_COUNT; ++*metric) {
        for (size_t i = 0; i < COUNT_OF(metric_names[0]) && metric_names[*metric][i]; i++) {
            if (strcmp(metric_names[*metric][i], name) == 0)
                return true;
            suggestion_consider(&suggestion, metric_names[*metric][i]);
        }
    }
    suggestion_fail(&suggestion, "metric", "", error);
    return false;
}

uint64_t metric_value(const struct figures *figures, enum metric metric)
{
    switch (metric) {
    case METRIC_PEAK_BYTES:
        return figures->peak_bytes;
    case METRIC_LEAKED_BYTES:
        return figures->leaked_bytes;
    case METRIC_LEAKED_BLOCKS:
        return figures->leaked_blocks;
    case METRIC_BYTES:
        return figures->bytes;
    default:
        return figures->allocs;
    }
}

bool metric_is_count(enum metric metric)
{
    return metric == METRIC_ALLOCS || metric == METRIC_LEAKED_BLOCKS;
}

struct short_text metric_text(enum metric metric, uint64_t value)
{
    return metric_is_count(metric) ? text_count(value) : text_bytes(value);
}

struct short_text metric_change_text(enum metric metric, int64_t change)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%s%.30s",
             change < 0 ? "-"
             : change   ? "+"
                        : "",
             metric_text(metric, change < 0 ? 0 - (uint64_t)change : (uint64_t)change).text);
    return result;
}

const char *metric_title(const struct report *report, enum metric metric)
{
    static const struct column columns[] = {FIGURE_COLUMNS};
    return metric == METRIC_LEAKED_BYTES ? report_leak_title(report) : columns[metric].title;
}

const struct string_list *report_subjects(const struct report *report)
{
    return report->subjects.count ? &report->subjects : &report->model->selection->functions;
}

bool report_is_about(const struct report *report, const struct source_frame *frame)
{
    const struct string_list *subjects = report_subjects(report);
    for (size_t i = 0; frame->file && i < subjects->count; i++)
        for (const char *rest = frame->file; rest; rest = strchr(rest, '/'), rest += rest != NULL)
            if (fnmatch(subjects->items[i], rest, FNM_PATHNAME) == 0)
                return true;
    return !subjects->count || function_name_matches(subjects, frame->label);
}

bool report_abridges(const struct report *report)
{
    return report->output.format == FORMAT_TEXT && report->frame_limit;
}

size_t report_limit(const struct report *report, size_t count, size_t usual)
{
    uint64_t limit = report->limit == LIMIT_DEFAULT ? usual : report->limit;
    return limit && limit < count ? limit : count;
}

enum metric report_sort(const struct report *report, enum metric usual)
{
    if (report->sort != METRIC_COUNT)
        return report->sort;
    return report->model->selection->at ? METRIC_LEAKED_BYTES : usual;
}

void report_omitted(struct report *report, size_t count, const char *singular, const char *plural)
{
    if (report->output.format == FORMAT_JSON)
        json_unsigned(&report->output.json, "omitted", count);
    else if (report->output.format == FORMAT_TEXT && count)
        fprintf(report->output.file, "  ... and %s more %s (--limit 0 shows all)\n",
                text_count(count).text, count == 1 ? singular : plural);
}

const char *report_unit(const struct report *report)
{
    return report->kind == EXP_KIND_MMAP   ? "mapping"
           : report->kind == EXP_KIND_JAVA ? "object"
                                           : "block";
}

bool report_saw_end(const struct report *report)
{
    const struct model *model = report->model;
    return !model->stopped && !model->live && !model->selection->at && !model_is_cut(model);
}

const char *report_leak_title(const struct report *report)
{
    if (model_is_cut(report->model) || report->model->selection->at)
        return "Live then";
    return report->model->stopped ? "Live at stop" : report->model->live ? "Live now" : "Leaked";
}

struct row *report_site_rows(const struct report *report, size_t *count)
{
    const struct model *model = report->model;
    struct row *rows = mem_zeroed(model->site_count, sizeof *rows);
    *count = 0;
    for (uint32_t i = 0; i < model->site_count; i++)
        if (model->sites[i].kind == report->kind && account_is_used(&model->sites[i].account))
            rows[(*count)++] = (struct row){model_site_figures(model, &model->sites[i]), i};
    return rows;
}

static int compare_rows(const void *left, const void *right, void *first_metric)
{
    const struct row *a = left, *b = right;
    enum metric metric = *(const enum metric *)first_metric;
    for (enum metric next = 0; next <= METRIC_COUNT; metric = next++) {
        uint64_t x = metric_value(&a->figures, metric), y = metric_value(&b->figures, metric);
        if (x != y)
            return x > y ? -1 : 1;
    }
    return (a->index > b->index) - (a->index < b->index);
}

void rows_sort(struct row *rows, size_t count, enum metric metric)
{
    if (count)
        qsort_r(rows, count, sizeof *rows, compare_rows, &metric);
}

void table_figures(struct table *table, const struct figures *figures)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        table_number(table, metric_value(figures, metric));
}

void json_figures(struct json *json, const struct figures *figures)
{
    json_unsigned(json, "allocs", figures->allocs);
    json_unsigned(json, "bytes", figures->bytes);
    json_unsigned(json, "frees", figures->frees);
    json_unsigned(json, "leaked_blocks", figures->leaked_blocks);
    json_unsigned(json, "leaked_bytes", figures->leaked_bytes);
    json_unsigned(json, "peak_bytes", figures->peak_bytes);
}

void json_figures_member(struct json *json, const char *key, const struct figures *figures)
{
    json_begin_object(json, key);
    json_figures(json, figures);
    json_end_object(json);
}

static void json_messages(struct json *json, const struct model *model, const char *text_key,
                          const char *code_key, bool notes)
{
    for (int codes = 0; codes < 2; codes++) {
        json_begin_array(json, codes ? code_key : text_key);
        for (size_t i = 0; i < model->warning_count; i++)
            if (model->warnings[i].is_note == notes)
                json_string(json, NULL, codes ? model->warnings[i].code : model->warnings[i].text);
        json_end_array(json);
    }
}

void json_warnings(struct json *json, const struct model *model)
{
    json_messages(json, model, "warnings", "warning_codes", false);
    json_messages(json, model, "notes", "note_codes", true);
}
