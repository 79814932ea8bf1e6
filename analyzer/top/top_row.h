/* The figures in a row of `top`, and the orders that rows can have. */
#pragma once

#include "analyzer/top/watch.h"
#include "experiments/base/number_text.h"

/* Each is a column, too. */
enum order {
    ORDER_SIZE,
    ORDER_GROWTH, /* the rise behind the verdict "growing" */
    ORDER_CHANGE, /* of the size, since the watch's zero */
    ORDER_LEAKED,
    ORDER_LOST,
    ORDER_PEAK,
    ORDER_ALLOCS,
    ORDER_COUNT,
};

bool order_parse(const char *name, enum order *order, struct exp_error *error);
const char *order_name(enum order order);
const char *order_title(const struct findings *found, enum order order);
/* The size's for growth and change, which are not among the figures. */
enum metric order_metric(enum order order);
/* Whether the experiment has that figure so far, and it is not just the size again. */
bool order_applies(const struct watch *watch, enum order order);

/* Of a place, or of those of its stacks that came through one caller. */
struct top_row {
    uint32_t id; /* the place, or the caller's node */
    uint64_t blocks;
    int64_t values[ORDER_COUNT];
    struct verdict verdict;
};

struct top_row top_row_of_place(const struct watch *watch, uint32_t place);
struct top_row top_row_of_sites(const struct watch *watch, uint32_t id, const uint32_t *sites,
                                size_t count);
/* Largest first. Equal growth goes by change, and other ties by size. */
void top_rows_sort(struct top_row *rows, size_t count, enum order order);
/* Empty where nothing has grown or changed. */
struct short_text top_row_text(const struct top_row *row, enum order order);
