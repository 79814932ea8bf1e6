/* The HTML report: one file, which holds its style, its script and its data. */
#pragma once

#include "analyzer/html/flames.h"
#include "analyzer/profile/place_list.h"

struct page {
    struct profile *profile;
    struct flames flames;
    struct place_list places;
};

void page_init(struct page *page, struct profile *profile);
void page_deinit(struct page *page);

/* The profile must be settled. The data are JSON in a form that only the page's script knows. */
void page_write(struct page *page, FILE *file);
void page_write_data(struct page *page, FILE *file);
