/* Frees that are a fault of the program's. */
#pragma once

#include "experiments/format/packet.h"

enum free_fault { FAULT_DOUBLE, FAULT_INVALID, FAULT_MISMATCHED, FAULT_COUNT };

/* The three calls that tell the story of one. */
enum free_step { STEP_ALLOCATION, STEP_FIRST_FREE, STEP_WRONG_FREE, STEP_COUNT };

/* All with the same fault, calls and stacks. */
struct wrong_free {
    enum free_fault fault;
    struct free_call {
        enum exp_entry entry; /* EXP_ENTRY_UNKNOWN if there was no such call */
        uint32_t stack;       /* STACK_EMPTY if it was not recorded */
    } calls[STEP_COUNT];
    uint64_t count;

    /* Of the first. */
    uint32_t process, thread;
    uint64_t time, address;
    uint64_t block_size, offset; /* of the block that was, or is, at the address */
};
