/* What the page shows of one kind of memory, under one selection. */
#pragma once

#include "analyzer/html/embedded_views.h"
#include "analyzer/html/excerpt.h"
#include "analyzer/html/sources.h"
#include "analyzer/model/spreads.h"

/* What it points to outlasts the page. */
struct page_options {
    const struct string_list *paths;
    const struct string_list *source_directories;
    bool has_source, is_served;
};

/* It must not move. */
struct page {
    struct findings *found;
    struct page_options options;
    const struct page *whole;            /* that it is a part of; or itself */
    const struct comparison *comparison; /* or NULL */
    struct page_calls calls;
    struct page_sources sources;

    /* Unless it shows a comparison. */
    uint32_t *node_of_site; /* PATH_ROOT until it is looked up */
    size_t site_count;
    struct place_table places;
    struct spreads *spreads;
    struct embedded_views views;
};

/* Before the replay, to which it adds its listeners. */
void page_init(struct page *page, struct findings *found, struct page_options options);
void page_init_comparison(struct page *page, const struct comparison *comparison,
                          struct page_options options);
void page_deinit(struct page *page);
