/* Serves a call of any allocator's function of experiments/format/functions.h, by its shape. */
#pragma once

#include "experiments/format/functions.h"

#include <stdbool.h>
#include <stdint.h>

struct any_call {
    const void *frame; /* the hook's */
    enum exp_function function;
    const uintptr_t *arguments; /* six */
    void *real;
    void *heap_visitor; /* may be NULL */
};

/* Leaves `*result` alone if the function has none. */
void any_function_serve(const struct any_call *call, uintptr_t *result);
