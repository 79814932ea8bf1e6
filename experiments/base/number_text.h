/* Numbers made readable. */
#pragma once

#include <stdint.h>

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
