#include "analyzer/top/top_row.h"

#include "analyzer/output/figures.h"
#include "experiments/base/suggest.h"

#include <stdlib.h>

static const struct {
    const char *name, *title;
    enum metric metric;
} orders[ORDER_COUNT] = {
    [ORDER_SIZE] = {"size", NULL, SIZE_METRIC},
    [ORDER_GROWTH] = {"growth", "Growth", SIZE_METRIC},
    [ORDER_CHANGE] = {"change", "Change", SIZE_METRIC},
    [ORDER_LEAKED] = {"leaked", NULL, METRIC_LEAKED_BYTES},
    [ORDER_LOST] = {"lost", NULL, METRIC_LOST_BYTES},
    [ORDER_PEAK] = {"peak", NULL, METRIC_PEAK_BYTES},
    [ORDER_ALLOCS] = {"allocs", NULL, METRIC_ALLOCS},
};

/* The names that the views' --sort has for these figures pass too. */
bool order_parse(const char *name, enum order *order, struct exp_error *error)
{
    struct suggestion suggestion = {.typed = name};
    for (*order = 0; *order < ORDER_COUNT; ++*order) {
        if (!strcmp(name, order_name(*order)) || !strcmp(name, metric_name(order_metric(*order))))
            return true;
        suggestion_consider(&suggestion, order_name(*order));
    }
    suggestion_fail(&suggestion, "order", "", error);
    return false;
}

const char *order_name(enum order order)
{
    return orders[order].name;
}

const char *order_title(const struct findings *found, enum order order)
{
    if (orders[order].title)
        return orders[order].title;
    const char *title = metric_title(found, orders[order].metric);
    /* The size leaves out what shells and short-lived helpers have leaked. */
    bool is_taken = order == ORDER_LEAKED && strcmp(title, metric_title(found, SIZE_METRIC)) == 0;
    return is_taken ? "With helpers" : title;
}

enum metric order_metric(enum order order)
{
    return orders[order].metric;
}

bool order_applies(const struct watch *watch, enum order order)
{
    const struct figures *totals = &watch->found->totals;
    switch (order) {
    case ORDER_CHANGE:
        return watch->zero.is_set;
    case ORDER_LEAKED:
        return totals->leaked_bytes != totals->of[SIZE_METRIC];
    case ORDER_LOST:
        return totals->has_classes;
    case ORDER_PEAK:
        return !watch->found->model->from_statistics;
    default:
        return true;
    }
}

static struct top_row top_row_from(uint32_t id, const struct figures *figures,
                                   struct verdict verdict, uint64_t change)
{
    struct top_row row = {.id = id, .blocks = figures->kept_blocks, .verdict = verdict};
    for (enum order order = 0; order < ORDER_COUNT; order++)
        row.values[order] = (int64_t)figures->of[order_metric(order)];
    row.values[ORDER_GROWTH] = (int64_t)verdict.rise;
    row.values[ORDER_CHANGE] = (int64_t)change;
    return row;
}

struct top_row top_row_of_place(const struct watch *watch, uint32_t place)
{
    const struct place *own = &watch->places.places[place];
    uint64_t change = 0;
    for (uint32_t i = own->last_site; i; i = watch->places.sites[i - 1].previous)
        change += (uint64_t)watch_site_change(watch, i - 1);
    return top_row_from(place, &own->figures, own->verdict, change);
}

struct top_row top_row_of_sites(const struct watch *watch, uint32_t id, const uint32_t *sites,
                                size_t count)
{
    const struct model *model = watch->found->model;
    struct figures sum = {0};
    uint64_t change = 0;
    for (size_t i = 0; i < count; i++) {
        struct figures figures = model_site_figures(model, &model->sites[sites[i]]);
        figures_add(&sum, &figures);
        change += (uint64_t)watch_site_change(watch, sites[i]);
    }
    return top_row_from(id, &sum, verdict_of(model, sites, count, &sum), change);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct top_row *a = left, *b = right;
    enum order order = *(enum order *)context;
    const enum order keys[] = {order, order == ORDER_GROWTH ? ORDER_CHANGE : ORDER_SIZE, ORDER_SIZE,
                               ORDER_PEAK};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (a->values[keys[i]] != b->values[keys[i]])
            return a->values[keys[i]] > b->values[keys[i]] ? -1 : 1;
    return (a->id > b->id) - (a->id < b->id);
}

void top_rows_sort(struct top_row *rows, size_t count, enum order order)
{
    if (count)
        qsort_r(rows, count, sizeof *rows, compare_rows, &order);
}

struct short_text top_row_text(const struct top_row *row, enum order order)
{
    int64_t value = row->values[order];
    if (order != ORDER_GROWTH && order != ORDER_CHANGE)
        return metric_text(order_metric(order), (uint64_t)value);
    return value ? metric_change_text(SIZE_METRIC, value) : (struct short_text){""};
}
