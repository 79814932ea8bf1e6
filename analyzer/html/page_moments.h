/* The moments that can be chosen on the page's timeline, each as its changes from the one before.
 */
#pragma once

#include "analyzer/html/callers_list.h"

struct page_moments {
    const struct slices *slices;
    size_t row_count;
    const uint32_t *node_of_site;
    const uint32_t *row_of_site; /* in the table of places; or NO_PLACE */
    struct callers_list *callers;
};

/* The members `moments` and `moment_stride`. Moments are passed over until the changes fit. */
void page_moments_write(const struct page_moments *moments, struct json *json, size_t most_changes);
