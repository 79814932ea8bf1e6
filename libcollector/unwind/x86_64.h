/* Registers, by their DWARF numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    REGISTER_BX = 3,
    REGISTER_BP = 6,
    REGISTER_SP = 7,
    REGISTER_R12 = 12,
    REGISTER_PC = 16,
    REGISTER_COUNT
};

#define REGISTERS_OF_FRAME (1U << REGISTER_BP | 1U << REGISTER_SP | 1U << REGISTER_PC)
#define REGISTERS_PRESERVED (REGISTERS_OF_FRAME | 1U << REGISTER_BX | 15U << REGISTER_R12)

struct registers {
    uintptr_t value[REGISTER_COUNT];
    uint32_t known; /* a bit for each */
};

static inline bool register_get(const struct registers *registers, uint64_t number,
                                uintptr_t *value)
{
    if (number >= REGISTER_COUNT || !(registers->known >> number & 1))
        return false;
    *value = registers->value[number];
    return true;
}

/* What a hook's frame pointer points at: the state of its caller. */
struct hook_frame {
    uintptr_t caller_bp;
    uintptr_t return_address;
};

/* The registers of the function that this is inlined into. */
static inline __attribute__((always_inline)) void registers_capture(struct registers *registers)
{
    __asm__ volatile("mov %%rbx, 3*8(%0); mov %%rbp, 6*8(%0); mov %%rsp, 7*8(%0)\n"
                     "mov %%r12, 12*8(%0); mov %%r13, 13*8(%0)\n"
                     "mov %%r14, 14*8(%0); mov %%r15, 15*8(%0)\n"
                     "lea 0(%%rip), %%rax; mov %%rax, 16*8(%0)"
                     :
                     : "D"(registers->value)
                     : "rax", "memory");
    registers->known = REGISTERS_PRESERVED;
}
