/* For observers: what was true when each live block of one kind arrived. The replay does not keep
 * this itself, because it would double the size of every live block. */
#pragma once

#include "analyzer/model/model.h"

/* The reallocs in a row that made a block larger. */
struct chain {
    uint64_t steps, first_size;
};

struct birth {
    uint64_t time, size, generation;
    struct amount clock; /* see model_event */
    struct chain chain;
    uint64_t parts; /* of a mapping; in an unused record, 1 + the next unused one */
};

/* Starts zeroed. */
struct births {
    struct birth *records;
    size_t record_count, first_unused;
    struct birth_space *spaces; /* by process */
    size_t space_count;
};

void births_deinit(struct births *births);
/* For CHANGE_ALLOCATED. Valid until the next call. */
struct birth *births_add(struct births *births, const struct model *model,
                         const struct model_event *event);
/* For every other change. */
struct birth births_take(struct births *births, const struct model_event *event);
