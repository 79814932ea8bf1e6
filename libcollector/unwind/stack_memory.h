/* Knows which memory a walk may read. All of it is hook-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The part of a thread's own stack that stays mapped for as long as the thread lives. */
struct stack_bounds {
    uintptr_t low, high;
    uintptr_t growth_floor; /* the first thread's stack may have grown down to here */
};

void stack_bounds_init(struct stack_bounds *bounds);
/* False on a signal stack or a coroutine's. */
bool stack_bounds_hold(struct stack_bounds *bounds, uintptr_t sp);
/* Whether a frame lies where the kernel started the process, so that it has no caller. */
bool stack_is_process_entry(uintptr_t sp);

/* For one walk. Outside the bounds it asks the kernel about each page. */
struct stack_memory {
    const struct stack_bounds *bounds;
    uintptr_t readable_page;
    uintptr_t copied_from, copied_size;
    char copied[128];
};

bool stack_memory_read(struct stack_memory *memory, uintptr_t address, uintptr_t *value);
/* For memory that another thread may unmap at any time: the kernel does the reading. */
bool stack_memory_copy(struct stack_memory *memory, uintptr_t address, void *bytes, size_t size);
