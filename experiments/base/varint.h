/* Numbers in groups of seven bits, lowest first; the top bit of a byte says that more follow. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { LONGEST_VARINT = 10 };

/* Gives the end of what it wrote. */
static inline uint8_t *varint_put(uint8_t *next, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *next++ = (uint8_t)(value | 0x80);
    *next++ = (uint8_t)value;
    return next;
}

/* Only for what varint_put has written: nothing is checked. Moves `at` past it. */
static inline uint64_t varint_get(const uint8_t *bytes, size_t *at)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = bytes[(*at)++];
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

/* Makes a small difference a small number, whichever its sign. */
static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t unzigzag(uint64_t number)
{
    return number >> 1 ^ (0 - (number & 1));
}
