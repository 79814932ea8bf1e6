/* Bounds-checked reading of unwind tables. A read past the end yields 0 and sets `failed`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cfi_cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline bool cfi_skip(struct cfi_cursor *in, uint64_t size)
{
    if (in->failed || size > (uint64_t)(in->end - in->at)) {
        in->failed = true;
        return false;
    }
    in->at += size;
    return true;
}

static inline uint64_t cfi_unsigned(struct cfi_cursor *in, unsigned size)
{
    uint64_t value = 0;
    if (cfi_skip(in, size))
        memcpy(&value, in->at - size, size);
    return value;
}

/* Signed values come in two's complement, so that arithmetic on them may wrap. */
static inline uint64_t cfi_sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = bits < 64 ? UINT64_C(1) << (bits - 1) : 0;
    return (value ^ sign) - sign;
}

static inline uint64_t cfi_signed(struct cfi_cursor *in, unsigned size)
{
    return cfi_sign_extend(cfi_unsigned(in, size), size * 8);
}

static inline uint64_t cfi_leb(struct cfi_cursor *in, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = cfi_unsigned(in, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed ? cfi_sign_extend(value, shift + 7) : value;
    }
    in->failed = true;
    return 0;
}

static inline uint64_t cfi_uleb(struct cfi_cursor *in)
{
    return cfi_leb(in, false);
}

static inline uint64_t cfi_sleb(struct cfi_cursor *in)
{
    return cfi_leb(in, true);
}
