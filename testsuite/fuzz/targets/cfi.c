/* `.eh_frame_hdr` and, right after it, `.eh_frame`: the entries, their programs and expressions. */
#include "testsuite/fuzz/target.h"

#include "libcollector/unwind/cfi.h"
#include "libcollector/unwind/expression.h"

enum { INDEX_OFFSET = 12, MAX_ENTRIES = 32 };

/* In place of the real one, which would read any mapped byte, ASan's guard zones too. */
bool stack_memory_read(struct stack_memory *memory, uintptr_t address, uintptr_t *value)
{
    (void)memory;
    *value = address * 3;
    return address % sizeof *value == 0;
}

static void evaluate(const struct eh_table *table, struct cfi_rule rule, const uintptr_t *cfa)
{
    static const struct registers registers = {.value = {[REGISTER_BP] = 0x7000, 0x6000},
                                               .known = REGISTERS_PRESERVED};
    uintptr_t result;
    if (rule.place == CFI_AT_EXPRESSION || rule.place == CFI_IS_EXPRESSION)
        expression_evaluate(cfi_expression(table, rule), &registers, NULL, cfa, &result);
}

static void unwind_at(const struct eh_table *table, const struct eh_entry *entry, uintptr_t address)
{
    static const uintptr_t cfa = 0x8000;
    struct cfi_row row;
    if (!cfi_find_row(table, entry, address, &row))
        return;
    evaluate(table, row.cfa, NULL);
    for (int i = 0; i < REGISTER_COUNT; i++)
        evaluate(table, row.registers[i], &cfa);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct eh_table table = {data, data + size, data};
    struct cfi_cursor index = {data, data + size, false};
    cfi_skip(&index, INDEX_OFFSET);
    for (int i = 0; i < MAX_ENTRIES && !index.failed; i++) {
        uintptr_t address = (uintptr_t)data + cfi_signed(&index, sizeof(int32_t));
        cfi_skip(&index, sizeof(int32_t));
        struct eh_entry entry;
        if (eh_find_entry(&table, address, &entry)) {
            unwind_at(&table, &entry, entry.start + (entry.end - entry.start) / 2);
            unwind_at(&table, &entry, entry.end - 1);
        }
    }
    return 0;
}
