#include "experiments/base/suggest.h"

#include "experiments/base/edit_distance.h"

#include <string.h>
#include <sys/param.h>

void suggestion_consider(struct suggestion *suggestion, const char *candidate)
{
    size_t length = strlen(suggestion->typed);
    size_t allowed = length < 2 ? 0 : length < 5 ? 1 : 2;
    size_t distance = exp_edit_distance(suggestion->typed, candidate);
    if (length >= 3 && strncmp(suggestion->typed, candidate, length) == 0)
        distance = MIN(distance, allowed);
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

void suggestion_fail(const struct suggestion *suggestion, const char *what, const char *prefix,
                     struct exp_error *error)
{
    if (suggestion->best)
        exp_error_set(error, "unknown %s '%s%s'; did you mean '%s%s'?", what, prefix,
                      suggestion->typed, prefix, suggestion->best);
    else
        exp_error_set(error, "unknown %s '%s%s'; see analyzer --help", what, prefix,
                      suggestion->typed);
}

bool choice_parse_either(const char *lead, const char *value, const char *first, const char *second,
                         bool *is_second, struct exp_error *error)
{
    if (value)
        *is_second = strcmp(value, second) == 0;
    return !value || *is_second || strcmp(value, first) == 0 ||
           exp_fail(error, "%s %s or %s, not '%s'", lead, first, second, value);
}
