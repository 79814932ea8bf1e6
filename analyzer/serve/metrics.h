/* Prometheus's text format. */
#pragma once

#include "analyzer/query/places.h"

#include <stdio.h>

/* The totals, and the `limit` places that hold most. The table must be up to date. */
void metrics_write(const struct place_table *places, uint64_t limit, FILE *file);
