/* Memory for the statistics: the mapped file `live`, or private pages once that cannot grow.
 * Nothing is ever given back. Hook-safe. */
#pragma once

#include "libcollector/modules/live/state.h"

/* Sets statistics.header. */
void store_open(const char *directory);
/* In a forked child: puts zeroed pages in the place of the parent's, since a hook that a signal
 * handler has interrupted may still write to them. */
void store_disown(void);
/* The same, and starts afresh. */
void store_detach(void);
/* Before the file's path goes out of reach. */
void store_lengthen(void);

/* The next two need the collector's lock. */

/* Zeroed and aligned to a cache line, or NULL. `*offset` is 0 unless it lies in the file. */
void *store_take(size_t size, uint64_t *offset);
/* Makes a record the newest of one of the header's lists. */
void store_link(uint64_t *newest, uint64_t *older, uint64_t offset);
