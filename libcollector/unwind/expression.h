/* DWARF expressions, as far as call frame programs use them. Hook-safe. */
#pragma once

#include "libcollector/arch/arch.h"
#include "libcollector/unwind/cursor.h"
#include "libcollector/unwind/stack_memory.h"

#include ARCH_HEADER(registers.h)

enum { OP_DEREF = 0x06, OP_BREG0 = 0x70 };

/* `cfa` starts off the expression's stack, unless it is NULL. False for an unknown operation or
 * register, or unreadable memory. */
bool expression_evaluate(struct cfi_cursor code, const struct registers *registers,
                         struct stack_memory *memory, const uintptr_t *cfa, uintptr_t *result);
