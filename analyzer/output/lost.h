/* What the totals say about the classes and about wrong frees. */
#pragma once

#include "analyzer/output/figures.h"

/* A line or two, if there are classes. */
void lost_print_totals(const struct findings *found, FILE *file);
/* A line that says why there are none, or too few; and one for wrong frees. */
void lost_print_remarks(const struct findings *found, FILE *file);
/* In place of an empty list of what is lost. */
void lost_print_nothing(const struct findings *found, FILE *file);
/* The members `scan` and `wrong_frees`, for malloc memory. */
void lost_json(const struct findings *found, struct json *json);
