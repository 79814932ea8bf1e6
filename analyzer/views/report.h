/* What every view gets: the model, the user's choices and the output; and what views share. */
#pragma once

#include "analyzer/model/model.h"
#include "analyzer/output/text.h"
#include "analyzer/query/folding.h"
#include "analyzer/views/view.h"

/* Named as in JSON. */
enum metric {
    METRIC_PEAK_BYTES,
    METRIC_LEAKED_BYTES,
    METRIC_LEAKED_BLOCKS,
    METRIC_BYTES,
    METRIC_ALLOCS,
    METRIC_COUNT,
};

/* Whether a metric was written with gprofng's `i.` or `e.`. */
enum scope { SCOPE_USUAL, SCOPE_INCLUSIVE, SCOPE_EXCLUSIVE };

#define LIMIT_DEFAULT UINT64_MAX

struct report {
    struct model *model;
    struct output output;
    struct folding folding;
    enum exp_kind kind;
    uint64_t limit;       /* 0: all; or LIMIT_DEFAULT */
    uint64_t frame_limit; /* of a stack in text; 0: all */
    enum metric sort;     /* METRIC_COUNT: the view's own order */
    enum scope sort_scope;
    bool bottom_up;
    struct string_list subjects; /* patterns of the functions or files to show */
    struct string_list source_directories;
    struct figures totals; /* of `kind` */
};

/* Also takes gprofng's names, such as i.heapleakbytes. */
bool metric_parse(const char *name, enum metric *metric, enum scope *scope,
                  struct exp_error *error);
uint64_t metric_value(const struct figures *figures, enum metric metric);
const char *metric_name(enum metric metric);
bool metric_is_count(enum metric metric);
/* As bytes or as a count. */
struct short_text metric_text(enum metric metric, uint64_t value);
struct short_text metric_change_text(enum metric metric, int64_t change);
const char *metric_title(const struct report *report, enum metric metric);

/* What views of single functions show: the subjects, or else what --function names. */
const struct string_list *report_subjects(const struct report *report);
/* True of every frame if there are none. */
bool report_is_about(const struct report *report, const struct source_frame *frame);

/* Whether frames that tell little are passed over: in text, without --frames 0. */
bool report_abridges(const struct report *report);
/* How many of `count` rows to show. A `usual` limit of 0 is all. */
size_t report_limit(const struct report *report, size_t count, size_t usual);
/* Under --at, the usual order is by what is live then. */
enum metric report_sort(const struct report *report, enum metric usual);
/* Says how many rows the limit left out, if any; in JSON always, as `omitted`. */
void report_omitted(struct report *report, size_t count, const char *singular, const char *plural);
/* "block", "mapping" or "object". */
const char *report_unit(const struct report *report);
/* Whether what is left has leaked, and is not merely live at some moment. */
bool report_saw_end(const struct report *report);
/* "Leaked", or "Live then", "Live at stop" or "Live now" where the recording has not seen the end.
 */
const char *report_leak_title(const struct report *report);

/* Figures with the index of whatever they belong to. */
struct row {
    struct figures figures;
    uint32_t index;
};

/* The sites of the report's kind, for the caller to free. */
struct row *report_site_rows(const struct report *report, size_t *count);
/* Largest first. Ties go by the other metrics, then by index. */
void rows_sort(struct row *rows, size_t count, enum metric metric);

#define FIGURE_COLUMNS                                                                   \
    {"peak_bytes", "At peak", COLUMN_BYTES}, {"leaked_bytes", "Leaked", COLUMN_BYTES},   \
        {"leaked_blocks", "Blocks", COLUMN_COUNT}, {"bytes", "Allocated", COLUMN_BYTES}, \
    {                                                                                    \
        "allocs", "Allocations", COLUMN_COUNT                                            \
    }

/* The cells of FIGURE_COLUMNS. */
void table_figures(struct table *table, const struct figures *figures);
/* As members of the open object. */
void json_figures(struct json *json, const struct figures *figures);
void json_figures_member(struct json *json, const char *key, const struct figures *figures);
/* The members warnings, warning_codes, notes and note_codes. */
void json_warnings(struct json *json, const struct model *model);
