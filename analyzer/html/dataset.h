/* A page's data: compressed JSON, in a form that only the page's scripts know. */
#pragma once

#include "analyzer/html/page.h"

struct dataset {
    uint8_t *bytes; /* for the caller to free */
    size_t size;
};

/* The findings must be settled. Gives up detail until it fits; if that cannot be, it is larger. */
struct dataset dataset_make(struct page *page, size_t most_bytes);
