/*
 * libdwarf 20210528 starts each DWARF 5 sequence in file 0, not 1, and its rows do not tell that
 * from a real 0. It would put lines of headers into the unit's own file, so rows are decoded here.
 */
#include "analyzer/symbols/line_program.h"

#include "analyzer/symbols/ranges.h"

struct machine {
    struct sym_cursor in;
    struct sym_rows *table;
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t first_special;
    uint8_t operand_counts[UINT8_MAX];
    struct sym_row row;
    uint64_t first_row; /* of this sequence */
};

static const struct sym_row initial_row = {.file = 1, .line = 1};

static bool read_header(struct machine *machine, struct sym_files *files)
{
    struct sym_cursor *in = &machine->in;
    unsigned offset_size;
    uint64_t length = sym_read_length(in, &offset_size);
    in->size = sym_cursor_ahead(in, length);
    uint64_t version = sym_read_fixed(in, sizeof(uint16_t));
    if (version >= 5)
        in->offset += 2; /* sizes of addresses and segments */
    uint64_t header_length = sym_read_fixed(in, offset_size);
    uint64_t program = sym_cursor_ahead(in, header_length);
    machine->instruction_size = sym_read_byte(in);
    in->offset += version >= 4 ? 2 : 1; /* operations per instruction, and is_stmt */
    machine->line_base = (int8_t)sym_read_byte(in);
    machine->line_range = sym_read_byte(in);
    machine->first_special = sym_read_byte(in);
    for (int opcode = 1; opcode < machine->first_special; opcode++)
        machine->operand_counts[opcode] = sym_read_byte(in);
    if (in->failed || machine->line_range == 0 || version < 2 || version > 5)
        return false;
    struct sym_cursor rest = {in->file, in->bytes, program, in->offset, false};
    sym_files_read(files, rest, (unsigned)version, offset_size);
    in->offset = program;
    return true;
}

static void add_row(struct machine *machine)
{
    if (sym_dwarf_admit(machine->in.file))
        *MEM_APPEND(machine->table->rows, machine->table->row_count) = machine->row;
    else
        machine->in.failed = true;
}

static void end_sequence(struct machine *machine)
{
    struct sym_rows *table = machine->table;
    const struct sym_row *rows = table->rows;
    uint64_t first = machine->first_row;
    if (first == table->row_count || table->row_count > UINT32_MAX ||
        sym_is_discarded(rows[first].address))
        table->row_count = first;
    else
        sym_spans_add(&table->sequences, rows[first].address, machine->row.address,
                      first << 32 | (table->row_count - first));
    machine->first_row = table->row_count;
    machine->row = initial_row;
}

static void run_extended(struct machine *machine)
{
    struct sym_cursor *in = &machine->in;
    uint64_t length = sym_read_uleb(in);
    uint64_t end = sym_cursor_ahead(in, length);
    uint8_t opcode = length ? sym_read_byte(in) : 0;
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (opcode == DW_LNE_set_address)
        machine->row.address = sym_read_fixed(in, length - 1);
    in->offset = end;
}

static uint64_t special_advance(const struct machine *machine, uint8_t opcode)
{
    return (uint64_t)(opcode - machine->first_special) / machine->line_range *
           machine->instruction_size;
}

static void run(struct machine *machine, uint8_t opcode)
{
    struct sym_cursor *in = &machine->in;
    struct sym_row *row = &machine->row;
    if (opcode >= machine->first_special) {
        row->address += special_advance(machine, opcode);
        row->line += machine->line_base + (opcode - machine->first_special) % machine->line_range;
        add_row(machine);
        return;
    }
    switch (opcode) {
    case 0:
        run_extended(machine);
        break;
    case DW_LNS_copy:
        add_row(machine);
        break;
    case DW_LNS_advance_pc:
        row->address += sym_read_uleb(in) * machine->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)sym_read_sleb(in);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)sym_read_uleb(in);
        break;
    case DW_LNS_const_add_pc:
        row->address += special_advance(machine, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += sym_read_fixed(in, sizeof(uint16_t));
        break;
    default:
        for (int i = 0; i < machine->operand_counts[opcode]; i++)
            sym_read_uleb(in);
    }
}

void sym_rows_read(struct sym_rows *table, struct sym_files *files, struct sym_dwarf *file,
                   uint64_t offset)
{
    struct machine machine = {
        .in = sym_cursor_at(file, SYM_LINE, offset), .table = table, .row = initial_row};
    if (!read_header(&machine, files)) {
        sym_dwarf_damaged(file, "the header of a line table");
        return;
    }
    while (!machine.in.failed && machine.in.offset < machine.in.size)
        run(&machine, sym_read_byte(&machine.in));
    sym_spans_sort(&table->sequences);
}

const struct sym_row *sym_rows_find(const struct sym_rows *table, uint64_t address)
{
    const struct sym_span *sequence = sym_spans_find(&table->sequences, address, NULL);
    if (!sequence)
        return NULL;
    const struct sym_row *row = table->rows + (sequence->value >> 32);
    for (uint32_t count = (uint32_t)sequence->value; count > 1;) {
        uint32_t half = count / 2;
        if (row[half].address <= address)
            row += half;
        count -= half;
    }
    return row;
}
