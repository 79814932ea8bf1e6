#pragma once

#include <emmintrin.h>
#include <stdint.h>

/* A bit for each of 16 values, aligned to 16 bytes, that equals `wanted`. */
static inline __attribute__((always_inline)) unsigned arch_match_16(const uint16_t *values,
                                                                    uint16_t wanted)
{
    const __m128i *halves = (const __m128i *)values;
    __m128i all = _mm_set1_epi16((short)wanted);
    return (unsigned)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_cmpeq_epi16(halves[0], all), _mm_cmpeq_epi16(halves[1], all)));
}
