/* Where there is no unwind table, the caller is guessed from the frame pointer. Such code may keep
 * anything in that register, so these tests come first. Both walks use them. Hook-safe. */
#pragma once

#include "libcollector/unwind/rules.h"
#include "libcollector/unwind/stack_memory.h"

/* What a frame pointer points at. */
struct frame_record {
    uintptr_t caller_bp, return_address;
};

enum {
    RULE_OF_FRAME_POINTER = RULE_FROM_BP | sizeof(struct frame_record) |
                            sizeof(struct frame_record) / sizeof(uintptr_t) << RULE_SAVED_BP_SHIFT
};

static inline bool frame_record_fits(uintptr_t bp, uintptr_t sp, uintptr_t stack_end)
{
    return bp >= sp && bp <= stack_end - sizeof(struct frame_record) && bp % sizeof bp == 0;
}

static inline bool may_be_code(uintptr_t address, const struct stack_bounds *bounds)
{
    const uintptr_t lowest = 1 << 16, highest = (uintptr_t)1 << 47;
    return address >= lowest && address < highest &&
           (address < bounds->low || address > bounds->high);
}

/* The caller must be code that has a table, or have a frame record further out. */
static inline bool frame_record_is_credible(struct frame_record record, uintptr_t bp,
                                            uintptr_t stack_end, const struct stack_bounds *bounds)
{
    return frame_record_fits(record.caller_bp, bp + sizeof record, stack_end)
               ? may_be_code(record.return_address, bounds)
               : rule_find(record.return_address) != RULE_MISSING;
}
