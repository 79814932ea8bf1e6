/* Folded stacks, as flame graph tools read them: `main;parse;read_line 4096`. */
#pragma once

#include "analyzer/profile/profile.h"

/* The weight is the metric that the report is sorted by. */
bool folded_check(const struct profile *profile, struct exp_error *error);
void folded_write(struct profile *profile, FILE *file);
