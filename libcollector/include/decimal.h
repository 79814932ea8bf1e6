/* Numbers in parameters, read without strtoul, which needs a locale and sets errno. */
#pragma once

#include <stdint.h>
#include <string.h>

/* The leading digits; 0 if there are none or `text` is NULL. */
static inline uint64_t decimal_value(const char *text)
{
    uint64_t value = 0;
    for (; text && *text >= '0' && *text <= '9'; text++)
        value = value * 10 + (uint64_t)(*text - '0');
    return value;
}

/* `LOW-HIGH`; what is missing is 0. */
static inline void decimal_range(const char *text, uint64_t *low, uint64_t *high)
{
    const char *dash = text ? strchr(text, '-') : NULL;
    *low = decimal_value(text);
    *high = dash ? decimal_value(dash + 1) : 0;
}
