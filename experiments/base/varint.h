/* Numbers in groups of seven bits, lowest first; the top bit of a byte says that more follow. */
#pragma once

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

/* Makes a small difference a small number, whichever its sign. */
static inline uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t unzigzag(uint64_t number)
{
    return number >> 1 ^ (0 - (number & 1));
}
