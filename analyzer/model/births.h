/* For listeners: what was true when each live block of one kind arrived. The replay does not keep
 * this itself, because it would double the size of every live block. */
#pragma once

#include "analyzer/model/model.h"

struct birth {
    uint64_t time, size;
    struct amount clock; /* see model_event */
    uint64_t first_size; /* before the reallocs in a row that made it larger */
    uint32_t growths;    /* their number */
    uint32_t generation;
};

/* Starts zeroed, but for the first. Blocks other than mappings need the model's `tags_blocks`. */
struct births {
    bool are_listed; /* for births_each */
    /* By a block's tag, or by a mapping's value in its range set. Number 0 is not used. */
    struct birth_record *records;
    struct listed_birth *listed;
    size_t record_count, first_unused;
    /* By the same number: what few blocks have. */
    struct id_map first_sizes, mapping_sizes, mapping_parts;
    struct range_set *mappings; /* by process */
    size_t process_count;
};

void births_deinit(struct births *births);
/* For CHANGE_ALLOCATED. */
void births_add(struct births *births, const struct model_event *event, const struct birth *birth);
/* For every other change. */
struct birth births_take(struct births *births, const struct model_event *event);
/* Each live block, or part of a mapping, in no order. */
void births_each(const struct births *births, block_visitor *visit, void *context);
