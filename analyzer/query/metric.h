/* What a question is about: one of the figures, by which rows are ranked. */
#pragma once

#include "analyzer/model/account.h"
#include "experiments/base/error.h"

/* Whether a metric was written with gprofng's `i.` or `e.`. */
enum scope { SCOPE_USUAL, SCOPE_INCLUSIVE, SCOPE_EXCLUSIVE };

/* One of those that tables show. Also takes gprofng's names, such as i.heapleakbytes. */
bool metric_parse(const char *name, enum metric *metric, enum scope *scope,
                  struct exp_error *error);
/* As in JSON. */
const char *metric_name(enum metric metric);

static inline bool metric_is_count(enum metric metric)
{
    return metric == METRIC_ALLOCS || metric == METRIC_LEAKED_BLOCKS ||
           metric == METRIC_LOST_BLOCKS || metric == METRIC_KEPT_BLOCKS;
}

static inline bool metric_is_class(enum metric metric)
{
    return metric >= FIRST_CLASS_METRIC && metric < METRIC_COUNT;
}

static inline bool metric_is_shown(enum metric metric, bool with_classes)
{
    return metric < USUAL_METRICS || (with_classes && metric_is_class(metric));
}

/* Figures with the index of whatever they belong to. */
struct row {
    struct figures figures;
    uint32_t index;
};

/* Negative if `a` is larger. Ties go by the usual metrics. */
int figures_compare(const struct figures *a, const struct figures *b, enum metric metric);
/* Largest first, and equal ones by their index. */
void rows_sort(struct row *rows, size_t count, enum metric metric);
/* By kept bytes, and those that have none by leaked bytes. Gives how many have some. */
size_t rows_sort_kept_first(struct row *rows, size_t count);
/* How many of the sorted rows are not 0. */
size_t rows_above_zero(const struct row *rows, size_t count, enum metric metric);
