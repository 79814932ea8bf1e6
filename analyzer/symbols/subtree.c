#include "analyzer/symbols/subtree.h"

#include "analyzer/symbols/cursor.h"

enum { MAX_LEVELS = 8 };

static struct sym_cursor cursor_in_unit(struct sym_entry entry, uint64_t offset)
{
    struct sym_dwarf *file = entry.file;
    Dwarf_Off start = 0, length = 0;
    sym_dwarf_ok(file, dwarf_die_CU_offset_range(entry.die, &start, &length, &file->error));
    uint64_t end = start + length;
    return (struct sym_cursor){file, sym_section_prefix(&file->sections[SYM_INFO], 0), end, offset,
                               offset >= end || end > file->units_ready};
}

/* Only the forms that compilers commonly put last. */
static uint64_t end_of_value(struct sym_entry entry, Dwarf_Half form, uint64_t start)
{
    Dwarf_Half version, offset_size = 0;
    switch (form) {
    case DW_FORM_flag_present:
        return start;
    case DW_FORM_data1:
    case DW_FORM_strx1:
        return start + 1;
    case DW_FORM_data2:
    case DW_FORM_strx2:
        return start + 2;
    case DW_FORM_data4:
    case DW_FORM_ref4:
        return start + 4;
    case DW_FORM_strp:
    case DW_FORM_ref_addr: /* which had an address's size in DWARF 2 */
        return dwarf_get_version_of_die(entry.die, &version, &offset_size) == DW_DLV_OK &&
                       version > 2
                   ? start + offset_size
                   : 0;
    case DW_FORM_udata: {
        struct sym_cursor in = cursor_in_unit(entry, start);
        sym_read_uleb(&in);
        return in.failed ? 0 : in.offset;
    }
    default:
        return 0;
    }
}

static uint64_t end_of_leaf(struct sym_entry entry)
{
    struct sym_dwarf *file = entry.file;
    Dwarf_Attribute *attributes;
    Dwarf_Signed count;
    if (!sym_dwarf_ok(file, dwarf_attrlist(entry.die, &attributes, &count, &file->error)))
        return 0;
    Dwarf_Attribute last = attributes[count - 1];
    Dwarf_Half form = 0, has_list = 0;
    Dwarf_Off start = 0;
    bool known = sym_dwarf_ok(file, dwarf_whatform(last, &form, &file->error)) &&
                 sym_dwarf_ok(file, dwarf_attr_offset(entry.die, last, &start, &file->error)) &&
                 dwarf_die_abbrev_children_flag(entry.die, &has_list) == DW_DLV_OK && !has_list;
    for (Dwarf_Signed i = 0; i < count; i++)
        dwarf_dealloc_attribute(attributes[i]);
    dwarf_dealloc(file->debug, attributes, DW_DLA_LIST);
    return known ? end_of_value(entry, form, start) : 0;
}

uint64_t sym_subtree_end(struct sym_dwarf *file, uint64_t offset)
{
    for (unsigned level = 0; level < MAX_LEVELS; level++) {
        struct sym_entry entry = sym_entry_at(file, offset);
        struct sym_entry child = entry.die ? sym_entry_child(entry) : entry;
        uint64_t end = entry.die && !child.die ? end_of_leaf(entry) : 0;
        sym_entry_release(entry);
        /* A null byte closes each list of children. */
        if (!child.die)
            return end ? end + level : 0;
        for (; child.die; child = sym_entry_next(child))
            offset = sym_entry_offset(child);
    }
    return 0;
}

struct sym_entry sym_subtree_next(struct sym_entry entry, uint64_t end)
{
    if (!end)
        return sym_entry_next(entry);
    struct sym_cursor in = cursor_in_unit(entry, end);
    sym_entry_release(entry);
    return !in.failed && sym_read_byte(&in) ? sym_entry_at(in.file, end)
                                            : (struct sym_entry){in.file, NULL};
}
