/* A page for another kind of memory, or for one scope. It has a replay of its own, so that its
 * figures are those of the command line under the same options. */
#pragma once

#include "analyzer/html/page.h"
#include "analyzer/html/scopes.h"

struct page_part {
    struct page page;
    struct findings found;
    struct selection selection; /* shares with the whole's all that the scope does not replace */
    struct string_list paths;   /* for the caller to replay into `found` */
    struct page_scope scope;    /* its id is "" if there is none */
    struct string_list replaced;
};

/* `scope` may be NULL. The whole must outlast it. */
struct page_part *page_part_create(const struct page *whole, enum exp_kind kind,
                                   const struct page_scope *scope);
void page_part_destroy(struct page_part *part);

/* Whether the page offers that kind of memory. */
bool page_has_kind(const struct page *whole, enum exp_kind kind);
