#include "analyzer/html/page.h"

#include <stdlib.h>

/* About as many as a timeline has pixels. */
enum { MOST_MOMENTS = 1024 };

static void init(struct page *page, struct findings *found, const struct comparison *comparison,
                 struct page_options options)
{
    *page = (struct page){.found = found,
                          .options = options,
                          .whole = page,
                          .comparison = comparison,
                          .sources = {.directories = options.source_directories},
                          .places = {.found = found}};
    page_calls_init(&page->calls, comparison);
}

void page_init(struct page *page, struct findings *found, struct page_options options)
{
    init(page, found, NULL, options);
    found->ages = ages_create(found->model, found->kind, options.is_served);
    found->slices = slices_create(found->model, found->kind, MOST_MOMENTS, found->ages);
    found->timeline = timeline_create(found->model);
    page->spreads = spreads_create(found->ages);
    embedded_views_init(&page->views, found);
}

void page_init_comparison(struct page *page, const struct comparison *comparison,
                          struct page_options options)
{
    init(page, comparison->new, comparison, options);
}

void page_deinit(struct page *page)
{
    page_calls_deinit(&page->calls);
    page_sources_deinit(&page->sources);
    free(page->node_of_site);
    place_table_deinit(&page->places);
    spreads_destroy(page->spreads);
    embedded_views_deinit(&page->views);
}
