/* Address ranges, which may nest, each with a value: symbols, compilation units or functions. */
#pragma once

#include "experiments/base/id_map.h"

#include <stdbool.h>

struct sym_span {
    uint64_t start;
    uint64_t end;
    uint64_t value;
    uint64_t reach; /* the highest end of this span and all before it */
};

/* Starts zeroed; free `items`. */
struct sym_spans {
    struct sym_span *items;
    size_t count;
};

void sym_spans_add(struct sym_spans *spans, uint64_t start, uint64_t end, uint64_t value);
/* Call between adding and finding. */
void sym_spans_sort(struct sym_spans *spans);
/*
 * The spans that hold the address, innermost first, and the highest value first among equals.
 * Pass NULL as `previous` for the first. NULL after the last.
 */
const struct sym_span *sym_spans_find(const struct sym_spans *spans, uint64_t address,
                                      const struct sym_span *previous);

/* Spans for each of some debugging entries, by the entry's offset. Starts zeroed. */
struct sym_spans_by_entry {
    struct id_map numbers;
    struct sym_spans *lists;
    size_t count;
};

/* Finds an entry's list, or adds an empty one and sets `is_new`. It may move at the next call. */
struct sym_spans *sym_spans_of_entry(struct sym_spans_by_entry *entries, uint64_t offset,
                                     bool *is_new);
void sym_spans_by_entry_deinit(struct sym_spans_by_entry *entries);
