#include "analyzer/symbols/sibling_links.h"

#include "analyzer/symbols/cursor.h"

static uint64_t abbreviations_of_unit(struct sym_dwarf *file, Dwarf_Die entry, uint64_t header)
{
    struct sym_section *info = &file->sections[SYM_INFO];
    const unsigned char *bytes = sym_section_prefix(info, 0);
    struct sym_cursor in = {file, bytes, bytes ? info->size : 0, header, false};
    unsigned offset_size;
    sym_read_length(&in, &offset_size);
    if (sym_read_fixed(&in, sizeof(uint16_t)) >= 5)
        in.offset += 2; /* the unit's type, and the size of an address */
    Dwarf_Debug_Fission_Per_CU shares = {0};
    sym_dwarf_ok(file, dwarf_get_debugfission_for_die(entry, &shares, &file->error));
    return shares.pcu_offset[DW_SECT_ABBREV] + sym_read_fixed(&in, offset_size);
}

static bool table_has_sibling(struct sym_cursor in)
{
    while (in.offset < in.size && sym_read_uleb(&in)) {
        sym_read_uleb(&in); /* the tag */
        sym_read_byte(&in); /* whether it has children */
        for (;;) {
            uint64_t name = sym_read_uleb(&in), form = sym_read_uleb(&in);
            if (!name && !form)
                break;
            if (name == DW_AT_sibling || !name || !form)
                return true;
            if (form == DW_FORM_implicit_const)
                sym_read_sleb(&in);
        }
    }
    return in.failed;
}

bool sym_unit_links_siblings(struct sym_dwarf *file, Dwarf_Die entry)
{
    Dwarf_Off header, length;
    if (!sym_dwarf_ok(file, dwarf_die_CU_offset_range(entry, &header, &length, &file->error)))
        return true;
    if (file->last_unit.end != header + length) {
        file->last_unit.end = header + length;
        file->last_unit.links_siblings = table_has_sibling(
            sym_cursor_at(file, SYM_ABBREV, abbreviations_of_unit(file, entry, header)));
    }
    return file->last_unit.links_siblings;
}
