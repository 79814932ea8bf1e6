/* Prometheus's text format. */
#pragma once

#include "analyzer/profile/place_list.h"

/* The totals, and the `limit` places that hold most. The list must be up to date. */
void metrics_write(const struct place_list *list, uint64_t limit, FILE *file);
