#include "analyzer/query/metric.h"

#include "experiments/base/memory.h"
#include "experiments/base/suggest.h"

#include <stdlib.h>
#include <string.h>

/* As in JSON, for short, and as in gprofng. */
static const char *const metric_names[METRIC_COUNT][3] = {
    [METRIC_PEAK_BYTES] = {"peak_bytes", "peak"},
    [METRIC_LEAKED_BYTES] = {"leaked_bytes", "leaked", "heapleakbytes"},
    [METRIC_LEAKED_BLOCKS] = {"leaked_blocks", "leaks", "heapleakcnt"},
    [METRIC_BYTES] = {"bytes", "allocated", "heapallocbytes"},
    [METRIC_ALLOCS] = {"allocs", "count", "heapalloccnt"},
    [METRIC_FREES] = {"frees"},
    [METRIC_PEAK_BLOCKS] = {"peak_blocks"},
    [METRIC_LIVE_BYTES] = {"live_bytes"},
    [METRIC_LIVE_BLOCKS] = {"live_blocks"},
    [METRIC_LASTING_BYTES] = {"lasting_bytes"},
    [METRIC_LASTING_BLOCKS] = {"lasting_blocks"},
    [METRIC_KEPT_BYTES] = {"shutdown_bytes"},
    [METRIC_KEPT_BLOCKS] = {"shutdown_blocks"},
    [METRIC_LOST_BYTES] = {"lost_bytes", "lost"},
    [METRIC_LOST_BLOCKS] = {"lost_blocks"},
    [METRIC_INDIRECTLY_LOST_BYTES] = {"indirectly_lost_bytes"},
    [METRIC_POSSIBLY_LOST_BYTES] = {"possibly_lost_bytes"},
    [METRIC_REACHABLE_BYTES] = {"reachable_bytes", "reachable"},
    [METRIC_UNSCANNED_BYTES] = {"unscanned_bytes"},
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
        if (!metric_is_shown(*metric, true) && *metric != METRIC_KEPT_BYTES)
            continue;
        for (size_t i = 0; i < COUNT_OF(metric_names[0]) && metric_names[*metric][i]; i++) {
            if (strcmp(metric_names[*metric][i], name) == 0)
                return true;
            suggestion_consider(&suggestion, metric_names[*metric][i]);
        }
    }
    suggestion_fail(&suggestion, "metric", "", error);
    return false;
}

int figures_compare(const struct figures *a, const struct figures *b, enum metric metric)
{
    for (enum metric next = 0; next <= USUAL_METRICS; metric = next++)
        if (a->of[metric] != b->of[metric])
            return a->of[metric] > b->of[metric] ? -1 : 1;
    return 0;
}

static int compare_rows(const void *left, const void *right, void *metric)
{
    const struct row *a = left, *b = right;
    int order = figures_compare(&a->figures, &b->figures, *(const enum metric *)metric);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

void rows_sort(struct row *rows, size_t count, enum metric metric)
{
    if (count)
        qsort_r(rows, count, sizeof *rows, compare_rows, &metric);
}

size_t rows_sort_kept_first(struct row *rows, size_t count)
{
    rows_sort(rows, count, METRIC_KEPT_BYTES);
    size_t kept = rows_above_zero(rows, count, METRIC_KEPT_BYTES);
    rows_sort(rows + kept, count - kept, METRIC_LEAKED_BYTES);
    return kept;
}

size_t rows_above_zero(const struct row *rows, size_t count, enum metric metric)
{
    while (count && !rows[count - 1].figures.of[metric])
        count--;
    return count;
}
