/* The places whose verdict is "growing". */
#pragma once

#include "analyzer/query/places.h"

/* The largest first, for the caller to free. Their `kept_bytes` are at least their rise, which
 * may have been in a process that has ended. */
struct row *growing_places(const struct place_table *table, size_t *count);
/* The sum of those bytes. */
uint64_t growing_bytes(struct findings *found);
/* If some place that could be growing has no verdict. */
void warn_of_missing_history(struct findings *found);
/* If garbage cannot be told from a leak at places that hold more than `room` bytes together. */
void warn_of_missing_collections(struct findings *found, uint64_t room);

/* Of the rows by kept bytes, places that are growing join those `shown`, or take the place of
 * the last if there is no `room`, so that a young leak is not hidden by large caches. A script's
 * lead, since most of what it has at shutdown is its interpreter's. Gives how many are then shown.
 */
size_t places_promote_growing(const struct place_table *table, struct row *rows, size_t shown,
                              size_t room);
