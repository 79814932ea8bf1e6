/* Parsers for the values of options. Each returns false if the text is not wholly valid. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool parse_count(const char *text, uint64_t *count);
/* A count, optionally in K, M or G (powers of 1024). */
bool parse_bytes(const char *text, uint64_t *bytes);
/* A decimal number times `unit`. */
bool parse_decimal(const char *text, uint64_t unit, uint64_t *value);
/* A decimal number of seconds, or of `ms`, `s`, `m` or `h`. */
bool parse_duration(const char *text, uint64_t *nanoseconds);
/* A number or a name, with or without SIG, of a signal that a program can catch and return from. */
bool parse_signal(const char *text, int *number);
