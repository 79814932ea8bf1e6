/* Works out from a function's machine code how its entry can be patched. Only `collect` links it.
 */
#pragma once

#include "libcollector/arch/x86_64/patch.h"

struct arch_code {
    const uint8_t *bytes;
    uint64_t address, size;
    uint64_t room; /* its size with what follows, up to the next function */
};

/* False in a build without Zydis, where nothing else here works. */
bool arch_can_plan(void);

/* `cold` is the part that the compiler has moved away, and may be empty. Returns NULL, or why not,
 * in words that follow the function's name. */
const char *arch_plan_patch(struct arch_code function, struct arch_code cold,
                            struct arch_patch *patch);

/* Visits where, by the look of the bytes, a long call or jump leads to `target`. Quick. */
void arch_each_branch_to(struct arch_code code, uint64_t target,
                         void (*visit)(void *context, uint64_t address), void *context);

/* Visits the targets of its direct calls and jumps, and 0 for an indirect call. False if a part of
 * it is no code. */
bool arch_each_branch(struct arch_code code,
                      void (*visit)(void *context, uint64_t target, bool is_call), void *context);
