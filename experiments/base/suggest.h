/* "Did you mean" for a mistyped word. */
#pragma once

#include "experiments/base/error.h"

#include <stddef.h>

/* Start with only `typed` set. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL while nothing was close */
    size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *candidate);
/* Sets "unknown WHAT ...", with `prefix` before both words. */
void suggestion_fail(const struct suggestion *suggestion, const char *what, const char *prefix,
                     struct exp_error *error);

/* For a value that is one of two words. If it is NULL, `is_second` stays. The error starts with
 * `lead`, as in "the order is up or down, not 'x'". */
bool choice_parse_either(const char *lead, const char *value, const char *first, const char *second,
                         bool *is_second, struct exp_error *error);
