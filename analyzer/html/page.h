/* The HTML report: one file, which holds its style, its script and its data. */
#pragma once

#include "analyzer/html/flames.h"
#include "analyzer/html/place_rows.h"

struct page {
    struct findings *found;
    bool is_served;
    struct flames flames;
    struct place_table places;
};

/* The findings need their history. */
void page_init(struct page *page, struct findings *found, bool is_served);
void page_deinit(struct page *page);

/* The findings must be settled. The data are JSON in a form that only the page's script knows. */
void page_write(struct page *page, FILE *file);
void page_write_data(struct page *page, FILE *file);
