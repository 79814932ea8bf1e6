/* `.eh_frame_hdr` and, right after it, `.eh_frame`: the entries, their programs and expressions.
 * The same bytes are then taken for a `.debug_frame`. */
#include "testsuite/fuzz/target.h"

#include "libcollector/unwind/cfi.h"
#include "libcollector/unwind/debug_frame.h"
#include "libcollector/unwind/expression.h"

#include <stdlib.h>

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

static void try_index(const struct eh_table *table)
{
    struct cfi_cursor index = {table->header, table->end, false};
    cfi_skip(&index, INDEX_OFFSET);
    for (int i = 0; i < MAX_ENTRIES && !index.failed; i++) {
        uintptr_t address = table->code_base + cfi_signed(&index, sizeof(int32_t));
        cfi_skip(&index, sizeof(int32_t));
        struct eh_entry entry;
        if (eh_find_entry(table, address, &entry)) {
            unwind_at(table, &entry, entry.start + (entry.end - entry.start) / 2);
            unwind_at(table, &entry, entry.end - 1);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try_index(&(struct eh_table){data, data + size, data, (uintptr_t)data});
    uint8_t *room = calloc(1, debug_frame_room(size));
    if (room && size) {
        struct eh_table converted = debug_frame_convert(memcpy(room, data, size), size, 0x10000);
        try_index(&converted);
    }
    free(room);
    return 0;
}
