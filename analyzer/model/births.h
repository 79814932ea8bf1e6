/* For listeners: what was true when each live block of one kind arrived. The replay does not keep
 * this itself, because it would double the size of every live block. */
#pragma once

#include "analyzer/model/model.h"

struct birth {
    uint64_t time, size;
    struct amount clock; /* see model_event */
    uint64_t first_size; /* before the reallocs in a row that made it larger */
    uint32_t growths;    /* their number */
    uint32_t generation, site;
    uint32_t parts; /* of a mapping; in an unused record, 1 + the next unused one */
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
/* Each live block, or part of a mapping, in no order. */
void births_each(const struct births *births, block_visitor *visit, void *context);
