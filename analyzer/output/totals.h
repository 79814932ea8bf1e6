/* The totals with which a report begins. */
#pragma once

#include "analyzer/output/figures.h"

/* Three or more lines of text. */
void totals_print(const struct findings *found, struct output *output);
/* The member `totals`, and those that qualify it. */
/* The one row for what many short-lived processes have leaked, if they have. */
void totals_print_helpers(const struct findings *found, FILE *file);
void totals_json(const struct findings *found, struct json *json);
/* Those, and `recording`, `behind`, `duration` and `live`. */
void totals_json_so_far(const struct findings *found, struct json *json);
/* Before a view that is only a table: the totals in JSON, and in text the attach and the selection,
 * if any. */
void totals_begin(const struct findings *found, struct output *output);
/* A line on the shell in front of the program, if there was one. */
void totals_print_launchers(const struct findings *found, FILE *file);
