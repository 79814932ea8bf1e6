/* What was asked: the user's choices of order and extent. Filters are the model's selection. */
#pragma once

#include "analyzer/query/metric.h"
#include "experiments/base/memory.h"

#define LIMIT_DEFAULT UINT64_MAX
#define SORT_DEFAULT METRIC_COUNT

struct question {
    uint64_t limit;       /* 0: all; or LIMIT_DEFAULT */
    uint64_t frame_limit; /* of a stack in text; 0: all */
    enum metric sort;     /* or SORT_DEFAULT */
    enum scope sort_scope;
    bool bottom_up;
    struct string_list subjects; /* patterns of the functions or files to show */
    struct string_list source_directories;
};
