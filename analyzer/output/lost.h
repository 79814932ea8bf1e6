/* What the totals say about the classes and about wrong frees. */
#pragma once

#include "analyzer/output/figures.h"

/* A line or two, if there are classes. */
void lost_print_totals(const struct findings *found, FILE *file);
/* A line that says why there are none; and one for wrong frees. */
void lost_print_remarks(const struct findings *found, FILE *file);
/* How many lines those two take. */
size_t lost_lines(const struct findings *found);
/* In place of an empty list of what is lost. */
void lost_print_nothing(const struct findings *found, FILE *file);
/* The members `scan` and `wrong_frees`, for malloc memory. */
void lost_json(const struct findings *found, struct json *json);
