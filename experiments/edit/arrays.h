/* Growing arrays for code that must carry on when memory is out. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

/* The capacity is the next power of two, so it needs no variable. */
static inline void *exp_with_room(void *array, size_t count, size_t size)
{
    return count & (count - 1) ? array : reallocarray(array, count ? 2 * count : 1, size);
}

/* Makes room for element `count` of an array that starts as NULL; false if there is none. */
#define EXP_MAKE_ROOM(array, count)                                                \
    ({                                                                             \
        void *larger_ = exp_with_room(array, count, sizeof(__typeof__(*(array)))); \
        if (larger_)                                                               \
            (array) = larger_;                                                     \
        larger_ != NULL;                                                           \
    })
