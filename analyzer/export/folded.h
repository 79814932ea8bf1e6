/* Folded stacks, as flame graph tools read them: `main;parse;read_line 4096`. */
#pragma once

#include "analyzer/views/report.h"

/* The weight is the metric that the report is sorted by. */
bool folded_check(const struct report *report, struct exp_error *error);
void folded_write(const struct report *report);
