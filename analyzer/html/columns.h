/* The page's large tables, each as an object of arrays. */
#pragma once

#include "analyzer/html/excerpt.h"

/* The members `frames`, `nodes`, `stacks` and `pruned`. */
void columns_write_excerpt(const struct excerpt *excerpt, struct json *json);
/* An array for each metric that the totals have. */
void columns_write_figures(struct json *json, const char *key, const struct figures *rows,
                           size_t count, const struct figures *totals);
/* The member `functions`: the figures that the view of that name has, for the frames' functions. */
void columns_write_functions(const struct excerpt *excerpt, struct findings *found,
                             struct json *json);
/* The member `history`. The excerpt's leaves are the sites. */
void columns_write_history(const struct excerpt *excerpt, const struct slices *slices,
                           struct json *json);
