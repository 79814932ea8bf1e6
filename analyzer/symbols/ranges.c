/* Range lists are decoded here because libdwarf 20210528 fails on those of gcc's split units. */
#include "analyzer/symbols/ranges.h"

#include "analyzer/symbols/cursor.h"

struct collector {
    struct sym_spans *spans;
    const struct sym_bases *bases;
    uint64_t value;
};

static uint64_t indexed_address(const struct sym_bases *bases, uint64_t index)
{
    struct sym_cursor in =
        sym_cursor_at(bases->linked, SYM_ADDR, bases->addresses + index * bases->address_size);
    return sym_read_fixed(&in, bases->address_size);
}

static uint64_t address_of(const struct sym_bases *bases, struct sym_value value)
{
    return sym_is_address_index(value.form) ? indexed_address(bases, value.number) : value.number;
}

struct sym_bases sym_bases_of_unit(struct sym_entry root)
{
    struct sym_bases bases = {.linked = root.file};
    dwarf_get_version_of_die(root.die, &bases.version, &bases.offset_size);
    sym_dwarf_ok(root.file,
                 dwarf_get_die_address_size(root.die, &bases.address_size, &root.file->error));
    bases.addresses =
        sym_entry_value(root, bases.version >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base).number;
    bases.lists = sym_entry_value(root, DW_AT_rnglists_base).number;
    bases.low_pc = address_of(&bases, sym_entry_value(root, DW_AT_low_pc));
    return bases;
}

void sym_bases_enter_split(struct sym_bases *bases, struct sym_entry skeleton,
                           struct sym_entry split)
{
    if (bases->version < 5) {
        bases->lists = sym_entry_value(skeleton, DW_AT_GNU_ranges_base).number;
        return;
    }
    /* The offsets follow the header of the unit's share of the section. */
    bases->lists = bases->offset_size == sizeof(uint64_t) ? 20 : 12;
    Dwarf_Debug_Fission_Per_CU shares = {0};
    if (sym_dwarf_ok(split.file,
                     dwarf_get_debugfission_for_die(split.die, &shares, &split.file->error)))
        bases->lists += shares.pcu_offset[DW_SECT_RNGLISTS];
}

static void add_range(const struct collector *out, uint64_t start, uint64_t end)
{
    if (!sym_is_discarded(start))
        sym_spans_add(out->spans, start, end, out->value);
}

static void add_old_list(const struct collector *out, uint64_t offset)
{
    const struct sym_bases *bases = out->bases;
    struct sym_cursor in = sym_cursor_at(bases->linked, SYM_RANGES, bases->lists + offset);
    uint64_t selects_base = bases->address_size == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX;
    uint64_t base = bases->low_pc;
    bool discarded = false;
    while (sym_dwarf_admit(in.file)) {
        uint64_t start = sym_read_fixed(&in, bases->address_size);
        uint64_t end = sym_read_fixed(&in, bases->address_size);
        if (in.failed || (start == 0 && end == 0))
            return;
        if (start == selects_base) {
            base = end;
            discarded = sym_is_discarded(base);
        } else if (!discarded) {
            add_range(out, base + start, base + end);
        }
    }
}

static uint64_t read_address(struct sym_cursor *in, const struct sym_bases *bases, bool indexed)
{
    return indexed ? indexed_address(bases, sym_read_uleb(in))
                   : sym_read_fixed(in, bases->address_size);
}

static void add_list(const struct collector *out, struct sym_cursor in)
{
    const struct sym_bases *bases = out->bases;
    uint64_t base = bases->low_pc;
    bool discarded = false;
    for (uint8_t kind;
         (kind = sym_read_byte(&in)) != DW_RLE_end_of_list && sym_dwarf_admit(in.file);) {
        if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx) {
            base = read_address(&in, bases, kind == DW_RLE_base_addressx);
            discarded = sym_is_discarded(base);
        } else if (kind == DW_RLE_offset_pair) {
            uint64_t start = sym_read_uleb(&in);
            uint64_t end = sym_read_uleb(&in);
            if (!discarded)
                add_range(out, base + start, base + end);
        } else if (kind == DW_RLE_start_end || kind == DW_RLE_startx_endx) {
            uint64_t start = read_address(&in, bases, kind == DW_RLE_startx_endx);
            add_range(out, start, read_address(&in, bases, kind == DW_RLE_startx_endx));
        } else if (kind == DW_RLE_start_length || kind == DW_RLE_startx_length) {
            uint64_t start = read_address(&in, bases, kind == DW_RLE_startx_length);
            add_range(out, start, start + sym_read_uleb(&in));
        } else {
            sym_dwarf_damaged(in.file, "unknown kind of range");
            return;
        }
    }
}

static struct sym_cursor find_list(struct sym_dwarf *file, const struct sym_bases *bases,
                                   struct sym_value list)
{
    if (list.form != DW_FORM_rnglistx)
        return sym_cursor_at(file, SYM_RNGLISTS, list.number);
    struct sym_cursor in =
        sym_cursor_at(file, SYM_RNGLISTS, bases->lists + list.number * bases->offset_size);
    uint64_t offset = sym_read_fixed(&in, bases->offset_size);
    if (!in.failed)
        in.offset = bases->lists + offset;
    return in;
}

void sym_add_ranges(struct sym_spans *spans, const struct sym_bases *bases, struct sym_entry entry,
                    uint64_t value)
{
    const struct collector out = {spans, bases, value};
    struct sym_value high = sym_entry_value(entry, DW_AT_high_pc);
    struct sym_value list =
        high.form ? (struct sym_value){0} : sym_entry_value(entry, DW_AT_ranges);
    if (high.form && sym_dwarf_admit(entry.file)) {
        uint64_t start = address_of(bases, sym_entry_value(entry, DW_AT_low_pc));
        bool absolute = high.form == DW_FORM_addr || sym_is_address_index(high.form);
        add_range(&out, start, absolute ? address_of(bases, high) : start + high.number);
    } else if (list.form && bases->version >= 5) {
        add_list(&out, find_list(entry.file, bases, list));
    } else if (list.form) {
        add_old_list(&out, list.number);
    }
}
