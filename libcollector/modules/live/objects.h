/* The loaded objects that places point into. They are noted while a stack runs through them, so
 * that naming a place later needs no loader lock and outlives dlclose. Hook-safe. */
#pragma once

#include "libcollector/modules/live/state.h"

struct code_object {
    const struct code_object *older;
    uintptr_t start, end, bias;
    uint32_t first_stack; /* older stacks mean what lay at these addresses before */
    char path[];
};

/* `stack` is the lane's latest. */
void objects_note_stack(struct heapledger_lane *lane, uint32_t stack);

/* NULL if no object held that address. */
const struct code_object *objects_find(uintptr_t address, uint32_t stack);

/* Whether it is one of the profiler's libraries, which lie in one folder. */
bool objects_is_profiler(const struct code_object *object);

/* Whether the address still belongs to this object. */
bool objects_is_loaded(const struct code_object *object, uintptr_t address);

/* In a forked child, whose stacks get new ids. */
void objects_detach(void);
