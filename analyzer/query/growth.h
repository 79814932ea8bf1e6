/* Whether the bytes of a stack or place grow in one process. doc/verdicts.md states the rule. */
#pragma once

#include "analyzer/model/trend.h"

/* In nanoseconds. The rate of a shorter one would only show how fast the machine is. */
#define SHORTEST_LOAD 500000000

struct growth {
    double rise;       /* bytes; 0 if it does not grow */
    double timed_rise; /* the part of that between these times */
    uint64_t from, to;
    uint64_t duration; /* of all its growing, also in the warm-up */
};

/* The trend may be the sum of several sites'. */
struct growth growth_of(const struct trend *trend, const struct work_axis *axis);
