/* Sizes, times and ranges as users type them. Each gives false for anything else. */
#pragma once

#include "analyzer/support/text.h"

/* 4096, 4K, 1.5MiB, 2 GB: units are powers of 1024, in any case. */
bool quantity_parse_size(const char *text, uint64_t *bytes);
/* 1.5 or 1.5s, 200ms, 30us, 5ns, 2m, 1h. */
bool quantity_parse_duration(const char *text, uint64_t *nanoseconds);
/* A, A-B, A- or -B. Both ends belong to it. */
bool quantity_parse_range(const char *text, bool (*parse)(const char *, uint64_t *),
                          uint64_t *least, uint64_t *most);
