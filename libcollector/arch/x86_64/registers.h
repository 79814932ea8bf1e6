/* Registers, by their DWARF numbers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/ucontext.h>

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

static inline uintptr_t hook_caller_sp(const struct hook_frame *hook)
{
    return (uintptr_t)(hook + 1);
}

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

static inline void registers_from_context(struct registers *registers, const ucontext_t *context)
{
    static const uint8_t saved_as[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (unsigned i = 0; i < REGISTER_COUNT; i++)
        registers->value[i] = (uintptr_t)context->uc_mcontext.gregs[saved_as[i]];
    registers->known = (1U << REGISTER_COUNT) - 1;
}
