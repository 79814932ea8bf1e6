/* The functions that modules have asked to be called at some event. Hook-safe; starts zeroed. */
#pragma once

#include <stddef.h>

#define HOOK_LIST(type)                 \
    struct {                            \
        __typeof__(type) *functions[8]; \
        size_t count;                   \
    }

/* Gives 0, or -1 if the list is full. Other threads may be running it meanwhile. */
#define HOOK_LIST_ADD(list, hook)                                      \
    ((list).count == sizeof(list).functions / sizeof *(list).functions \
         ? -1                                                          \
         : ((list).functions[(list).count] = (hook),                   \
            __atomic_store_n(&(list).count, (list).count + 1, __ATOMIC_RELEASE), 0))
