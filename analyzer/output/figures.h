/* Figures and verdicts in each format, and the words for them. */
#pragma once

#include "analyzer/output/table.h"
#include "analyzer/query/findings.h"
#include "experiments/base/safe_text.h"

/* As bytes or as a count. */
struct short_text metric_text(enum metric metric, uint64_t value);
struct short_text metric_change_text(enum metric metric, int64_t change);
/* What is left is "Leaked", or "Live then", "Live at stop" or "Live now" where the recording has
 * not seen the end. With the leaks of ended processes, that is "Not freed". */
const char *metric_title(const struct findings *found, enum metric metric);
/* "block", "mapping" or "object". */
const char *kind_unit(enum exp_kind kind);

// clang-format off
#define FIGURE_COLUMNS                                                                     \
    {"peak_bytes", "At peak", COLUMN_BYTES}, {"leaked_bytes", "Leaked", COLUMN_BYTES},     \
    {"leaked_blocks", "Blocks", COLUMN_COUNT}, {"bytes", "Allocated", COLUMN_BYTES},       \
    {"allocs", "Allocations", COLUMN_COUNT}
#define SELF_COLUMNS                                                                       \
    {"self_peak_bytes", "Self at peak", COLUMN_BYTES},                                     \
    {"self_leaked_bytes", NULL, COLUMN_BYTES}, {"self_leaked_blocks", NULL, COLUMN_COUNT}, \
    {"self_bytes", "Self allocated", COLUMN_BYTES}, {"self_allocs", NULL, COLUMN_COUNT}
// clang-format on

/* For a table with FIGURE_COLUMNS. It also has the classes and what scripts have kept, if the
 * findings do; text shows only the one that is its `order`. */
struct table *figures_table_begin(struct output *output, const struct findings *found,
                                  enum metric order, const char *key, const char *title,
                                  const struct column *columns, size_t column_count);
void table_classes(struct table *table, const struct figures *figures);
/* The cells of FIGURE_COLUMNS or SELF_COLUMNS. The first in a row also give its classes. */
void table_figures(struct table *table, const struct figures *figures);
void table_known_figures(struct table *table, const struct figures *figures, bool knows_peak);
/* As members of the open object. */
void json_figures(struct json *json, const struct figures *figures);
/* Unless it `knows_peak`, that is null. */
void json_known_figures(struct json *json, const struct figures *figures, bool knows_peak);
/* For a site or a place, where that differs from what it has leaked. */
void json_lasting(struct json *json, const struct figures *figures);
/* What it had at the shutdown of scripts, if there was one. */
void json_kept(struct json *json, const struct figures *figures);
void json_figures_member(struct json *json, const char *key, const struct figures *figures);
