/* Numbers as users type them, for both commands. Each gives false for anything else. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef bool quantity_parser(const char *text, uint64_t *value);

/* Digits alone, for what names a thing: a pid, a port, a rank. */
bool quantity_parse_id(const char *text, uint64_t *id);
/* 1500, 1.5K, 2M, 1G: units are powers of 1000, in any case, and the result is whole. */
bool quantity_parse_count(const char *text, uint64_t *count);
/* 4096, 4K, 1.5MiB, 2 GB: units are powers of 1024, in any case. */
bool quantity_parse_size(const char *text, uint64_t *bytes);
/* The same, but a bare number counts in `unit`. */
bool quantity_parse_size_in(const char *text, uint64_t unit, uint64_t *bytes);
/* 1.5 or 1.5s, 200ms, 30us, 5ns, 2m or 2min, 1h. */
bool quantity_parse_duration(const char *text, uint64_t *nanoseconds);
/* A, A-B, A- or -B. Both ends belong to it. */
bool quantity_parse_range(const char *text, quantity_parser *parse, uint64_t *least,
                          uint64_t *most);
