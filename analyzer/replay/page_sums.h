/* Inside the replay: a sum for each page of an address space. Neighbours share an array, so those
 * of a large heap stay in the processor's cache. Starts zeroed. */
#pragma once

#include "experiments/base/id_map.h"
#include "experiments/base/memory.h"

#include <stdlib.h>

enum { PAGES_PER_SPAN = 128 };

struct page_sums {
    uint32_t (*spans)[PAGES_PER_SPAN];
    size_t span_count;
    struct id_map span_numbers; /* 1 + the index */
};

/* Of a page's number. It starts at 0, and is valid until the next call. */
static inline uint32_t *page_sum(struct page_sums *sums, uint64_t page)
{
    uint64_t number = id_map_get(&sums->span_numbers, page / PAGES_PER_SPAN);
    if (!number) {
        (void)MEM_APPEND(sums->spans, sums->span_count);
        id_map_put(&sums->span_numbers, page / PAGES_PER_SPAN, number = sums->span_count);
    }
    return &sums->spans[number - 1][page % PAGES_PER_SPAN];
}

static inline void page_sums_deinit(struct page_sums *sums)
{
    id_map_clear(&sums->span_numbers);
    free(sums->spans);
}
