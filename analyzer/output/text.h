/* Users' text made safe to show, and numbers made readable. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* The bytes of the printable UTF-8 character at `text`; 0 for a control character or a byte that
 * starts no valid character. */
size_t text_printable_length(const char *text);
/* The same, but control characters count as valid. */
size_t text_character_length(const char *text);

/* Writes whatever is not printable as \xHH. */
void text_print(FILE *file, const char *text);
/* Valid UTF-8 on one line: whatever is not printable, and each of `reserved`, becomes \xHH.
 * The caller frees it. */
char *text_escaped(const char *text, const char *reserved);
/* The columns that text_print fills. */
size_t text_width(const char *text);

/* Cut after about `length` bytes, between characters, and marked so. The caller frees it. */
char *text_shortened(const char *text, size_t length);

/* Returned by value, so that `text_bytes(n).text` can stand in a printf call. */
struct short_text {
    char text[32];
};

struct short_text text_count(uint64_t count);          /* 1,234,567 */
struct short_text text_bytes(uint64_t bytes);          /* 1.18 MiB */
struct short_text text_duration(uint64_t nanoseconds); /* 12.3 ms */
struct short_text text_percent(double fraction);       /* 12.3% */
struct short_text text_share(uint64_t part, uint64_t whole);

static inline const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
