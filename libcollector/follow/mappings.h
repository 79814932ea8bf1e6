/* This process's mappings, and which of them are the profiler's. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mapping {
    uintptr_t start;
    size_t size;
    bool is_ours;
};

/* False if /proc cannot be read. */
bool mappings_each(void (*visit)(const struct mapping *mapping, void *context), void *context);
