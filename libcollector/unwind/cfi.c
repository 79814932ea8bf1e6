#include "libcollector/unwind/cfi.h"

enum operation {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_GNU_ARGS_SIZE = 0x2e,
    CFA_GNU_NEGATIVE_OFFSET_EXTENDED,
    /* These carry an operand in their low bits. */
    CFA_ADVANCE_LOC = 0x40,
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
    CFA_OPERAND_MASK = 0x3f,
};

/* Compilers nest one deep, and this lives on the program's stack. */
enum { MAX_REMEMBERED = 4 };

struct machine {
    const struct eh_table *table;
    const struct eh_entry *entry;
    struct cfi_cursor in;
    uintptr_t location;
    struct cfi_row *row;
    struct cfi_row initial;
    struct cfi_row remembered[MAX_REMEMBERED];
    unsigned remembered_count;
};

static struct cfi_rule make_rule(struct machine *machine, enum cfi_place place, uint64_t base,
                                 uint64_t value)
{
    if ((int64_t)value != (int32_t)value || base > UINT8_MAX)
        machine->in.failed = true;
    return (struct cfi_rule){.place = place, .base = (uint8_t)base, .value = (int32_t)value};
}

static struct cfi_rule read_expression(struct machine *machine, enum cfi_place place)
{
    uint64_t size = cfi_uleb(&machine->in);
    struct cfi_rule rule =
        make_rule(machine, place, 0, (uint64_t)(machine->in.at - machine->table->header));
    if (size > UINT16_MAX)
        machine->in.failed = true;
    cfi_skip(&machine->in, size);
    rule.expression_size = (uint16_t)size;
    return rule;
}

static struct cfi_rule read_register_rule(struct machine *machine, unsigned operation,
                                          uint64_t number)
{
    struct cfi_cursor *in = &machine->in;
    uint64_t factor = machine->entry->data_alignment;
    switch (operation) {
    case CFA_OFFSET:
    case CFA_OFFSET_EXTENDED:
        return make_rule(machine, CFI_AT_OFFSET, 0, cfi_uleb(in) * factor);
    case CFA_OFFSET_EXTENDED_SF:
        return make_rule(machine, CFI_AT_OFFSET, 0, cfi_sleb(in) * factor);
    case CFA_GNU_NEGATIVE_OFFSET_EXTENDED:
        return make_rule(machine, CFI_AT_OFFSET, 0, -(cfi_uleb(in) * factor));
    case CFA_VAL_OFFSET:
        return make_rule(machine, CFI_IS_OFFSET, 0, cfi_uleb(in) * factor);
    case CFA_VAL_OFFSET_SF:
        return make_rule(machine, CFI_IS_OFFSET, 0, cfi_sleb(in) * factor);
    case CFA_REGISTER:
        return make_rule(machine, CFI_IS_REGISTER, cfi_uleb(in), 0);
    case CFA_EXPRESSION:
        return read_expression(machine, CFI_AT_EXPRESSION);
    case CFA_VAL_EXPRESSION:
        return read_expression(machine, CFI_IS_EXPRESSION);
    case CFA_UNDEFINED:
        return (struct cfi_rule){.place = CFI_UNDEFINED};
    case CFA_RESTORE:
    case CFA_RESTORE_EXTENDED:
        return machine->initial.registers[number < REGISTER_COUNT ? number : 0];
    default:
        in->failed |= operation != CFA_SAME_VALUE;
        return (struct cfi_rule){.place = CFI_UNCHANGED};
    }
}

static void set_register(struct machine *machine, unsigned operation, uint64_t number)
{
    struct cfi_rule rule = read_register_rule(machine, operation, number);
    /* Vector registers play no part in finding the caller. */
    if (number < REGISTER_COUNT)
        machine->row->registers[number] = rule;
}

static void define_cfa(struct machine *machine, unsigned operation)
{
    struct cfi_cursor *in = &machine->in;
    struct cfi_rule *cfa = &machine->row->cfa;
    uint64_t base = cfa->base;
    uint64_t offset = (uint64_t)(int64_t)cfa->value;
    bool has_base = operation != CFA_DEF_CFA_OFFSET && operation != CFA_DEF_CFA_OFFSET_SF;
    bool has_offset = operation != CFA_DEF_CFA_REGISTER;
    if (!(has_base && has_offset) && cfa->place != CFI_IS_REGISTER)
        in->failed = true;
    if (has_base)
        base = cfi_uleb(in);
    if (operation == CFA_DEF_CFA_SF || operation == CFA_DEF_CFA_OFFSET_SF)
        offset = cfi_sleb(in) * machine->entry->data_alignment;
    else if (has_offset)
        offset = cfi_uleb(in);
    *cfa = make_rule(machine, CFI_IS_REGISTER, base, offset);
}

static void remember_or_restore(struct machine *machine, unsigned operation)
{
    if (operation == CFA_REMEMBER_STATE && machine->remembered_count < MAX_REMEMBERED)
        machine->remembered[machine->remembered_count++] = *machine->row;
    else if (operation == CFA_RESTORE_STATE && machine->remembered_count > 0)
        *machine->row = machine->remembered[--machine->remembered_count];
    else
        machine->in.failed = true;
}

static void execute(struct machine *machine, unsigned operation)
{
    struct cfi_cursor *in = &machine->in;
    unsigned operand = operation & CFA_OPERAND_MASK;
    if (operation > CFA_OPERAND_MASK)
        operation -= operand;
    switch (operation) {
    case CFA_NOP:
        break;
    case CFA_GNU_ARGS_SIZE:
        cfi_uleb(in);
        break;
    case CFA_SET_LOC:
        machine->location = eh_read_pointer(in, machine->entry->address_encoding);
        break;
    case CFA_ADVANCE_LOC:
        machine->location += operand * machine->entry->code_alignment;
        break;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        machine->location +=
            cfi_unsigned(in, 1U << (operation - CFA_ADVANCE_LOC1)) * machine->entry->code_alignment;
        break;
    case CFA_REMEMBER_STATE:
    case CFA_RESTORE_STATE:
        remember_or_restore(machine, operation);
        break;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
        define_cfa(machine, operation);
        break;
    case CFA_DEF_CFA_EXPRESSION:
        machine->row->cfa = read_expression(machine, CFI_IS_EXPRESSION);
        break;
    case CFA_OFFSET:
    case CFA_RESTORE:
        set_register(machine, operation, operand);
        break;
    default:
        set_register(machine, operation, cfi_uleb(in));
    }
}

static bool run(struct machine *machine, struct cfi_cursor program, uintptr_t address)
{
    struct cfi_cursor *in = &machine->in;
    *in = program;
    while (!in->failed && in->at < in->end && machine->location <= address)
        execute(machine, *in->at++);
    return !in->failed;
}

bool cfi_find_row(const struct eh_table *table, const struct eh_entry *entry, uintptr_t address,
                  struct cfi_row *row)
{
    struct machine machine = {.table = table, .entry = entry, .location = entry->start, .row = row};
    *row = machine.initial;
    if (!run(&machine, entry->initial_program, address))
        return false;
    machine.initial = *row;
    return run(&machine, entry->program, address) && row->cfa.place != CFI_UNCHANGED;
}
