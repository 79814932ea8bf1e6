/* Address ranges, which may nest, each with a value: symbols, compilation units or functions. */
#pragma once

#include "experiments/binaries/store.h"

struct sym_span {
    uint64_t start;
    uint64_t end;
    uint64_t value;
    uint64_t reach; /* the highest end of this span and all before it */
};

/* False when out of memory. */
bool sym_spans_add(struct sym_array *spans, uint64_t start, uint64_t end, uint64_t value);
/* Call between adding and finding. */
void sym_spans_sort(struct sym_array *spans);
/*
 * The spans that hold the address, innermost first, and the highest value first among equals.
 * Pass NULL as `previous` for the first. NULL after the last.
 */
const struct sym_span *sym_spans_find(const struct sym_array *spans, uint64_t address,
                                      const struct sym_span *previous);
