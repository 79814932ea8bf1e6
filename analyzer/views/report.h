/* What every view gets, and what views share. */
#pragma once

#include "analyzer/output/totals.h"
#include "analyzer/query/question.h"

struct report {
    struct findings *found;
    const struct question *asked;
    struct output *output;
};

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
/* A table with FIGURE_COLUMNS. */
struct table *report_table(const struct report *report, const char *key, const char *title,
                           const struct column *columns, size_t column_count);
/* Says how many rows the limit left out, if any; in JSON always, as `omitted`. */
void report_omitted(const struct report *report, size_t count, const char *singular,
                    const char *plural);
