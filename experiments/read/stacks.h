/* A process's data.frameinfo: the addresses behind a packet's stack id. */
#pragma once

#include "experiments/read/experiment.h"

/* A deeper stack is damage, and reads as if a link led nowhere. */
#define EXP_MAX_STACK_DEPTH 16384

/* A part of a stack, innermost frame first. Frames include the EXP_FRAME_ markers. */
struct exp_fragment {
    const uint64_t *frames; /* valid until the next call */
    size_t count;
    uint32_t number; /* small and unique within the process, for callers' own tables */
    uint64_t link;   /* for exp_stacks_outer; 0 if the stack ends here */
};

struct exp_stacks;

/* A missing or damaged file is noted as damage, and gives what could be read. */
struct exp_stacks *exp_stacks_load(struct exp_process *process);
void exp_stacks_destroy(struct exp_stacks *stacks);

/* Each is false if the file lacks it. They read on if the file may have grown. */
bool exp_stacks_innermost(struct exp_stacks *stacks, uint64_t id, struct exp_fragment *fragment);
bool exp_stacks_outer(struct exp_stacks *stacks, uint64_t link, struct exp_fragment *fragment);

/* Copies the innermost frames of a stack, following links, and returns how many. */
size_t exp_stacks_frames(struct exp_stacks *stacks, uint64_t id, uint64_t *frames, size_t capacity);
