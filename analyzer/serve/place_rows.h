/* The place table as the server has it: with ids, live figures and lives. */
#pragma once

#include "analyzer/output/culprit.h"

/* The places in the order of the column of that name, for the caller to free; NULL if there is
 * none. `metric` receives the figure that goes with it. */
struct row *place_rows_sorted(const struct place_table *places, const char *column,
                              enum metric *metric, struct exp_error *error);
/* The table `places`. The callers are those of the stacks that are largest in `metric`. */
void place_rows_write(const struct place_table *places, struct output *output,
                      const struct row *rows, size_t count, enum metric metric);
