#pragma once

#include <stddef.h>
#include <stdint.h>

/* For qsort, in rising order. */
static inline int compare_uint64(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* A binary search: for how many of the indexes below `count` the condition holds, if it holds for
 * the first few and for no other. COUNT_LEADING(i, count, items[i].start <= address) */
#define COUNT_LEADING(index, count, condition)        \
    ({                                                \
        size_t low_ = 0;                              \
        for (size_t high_ = (count); low_ < high_;) { \
            size_t index = low_ + (high_ - low_) / 2; \
            if (condition)                            \
                low_ = (index) + 1;                   \
            else                                      \
                high_ = index;                        \
        }                                             \
        low_;                                         \
    })
