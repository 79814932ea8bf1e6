/* Runs an entry's call frame program to learn where the caller's registers are. Hook-safe. */
#pragma once

#include "libcollector/arch/arch.h"
#include "libcollector/unwind/eh_frame.h"

#include ARCH_HEADER(registers.h)

enum cfi_place {
    CFI_UNCHANGED,
    CFI_UNDEFINED,
    CFI_AT_OFFSET,     /* in memory, at the CFA plus `value` */
    CFI_IS_OFFSET,     /* the CFA plus `value` */
    CFI_IS_REGISTER,   /* register `base` plus `value` */
    CFI_AT_EXPRESSION, /* in memory, where the expression says */
    CFI_IS_EXPRESSION,
};

struct cfi_rule {
    uint8_t place;
    uint8_t base;
    uint16_t expression_size;
    int32_t value; /* for an expression, its distance from the table's header */
};

struct cfi_row {
    struct cfi_rule cfa;
    struct cfi_rule registers[REGISTER_COUNT];
};

bool cfi_find_row(const struct eh_table *table, const struct eh_entry *entry, uintptr_t address,
                  struct cfi_row *row);

static inline struct cfi_cursor cfi_expression(const struct eh_table *table, struct cfi_rule rule)
{
    const uint8_t *start = table->header + rule.value;
    return (struct cfi_cursor){start, start + rule.expression_size, false};
}
