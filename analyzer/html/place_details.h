/* What the page knows of a place beyond the figures of its stacks. */
#pragma once

#include "analyzer/html/excerpt.h"
#include "analyzer/model/spreads.h"

/* The members `places` and `growing`. The table is up to date. */
void place_details_write(const struct excerpt *excerpt, const struct place_table *table,
                         const struct spreads *spreads, struct json *json);
/* The same members, for a comparison. */
void place_details_write_changes(const struct excerpt *excerpt, const struct comparison *comparison,
                                 struct json *json);
/* The frame of one of a comparison's places. */
struct page_frame changed_place_frame(const struct comparison *comparison, uint32_t place);
