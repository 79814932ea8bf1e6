/* Reading machine code. */
#pragma once

#include <stdint.h>
#include <string.h>

/* The first global variable that a function loads, or takes the address of, if it does so as it
 * starts; else NULL. That is a `mov` or `lea` of VARIABLE(%rip). */
static inline const void *arch_first_variable(const void *function)
{
    enum { LONGEST_PROLOGUE = 12 };
    const uint8_t *code = function;
    for (const uint8_t *at = code; at <= code + LONGEST_PROLOGUE; at++) {
        if (at[0] != 0x48 || (at[1] != 0x8b && at[1] != 0x8d) || (at[2] & 0xc7) != 0x05)
            continue;
        int32_t distance;
        memcpy(&distance, at + 3, sizeof distance);
        return at + 3 + sizeof distance + distance;
    }
    return NULL;
}
