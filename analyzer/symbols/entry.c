#include "analyzer/symbols/entry.h"

#include "analyzer/symbols/cursor.h"
#include "analyzer/symbols/sibling_links.h"

static struct sym_entry entry_if_ok(struct sym_dwarf *file, int status, Dwarf_Die die)
{
    return (struct sym_entry){file, sym_dwarf_ok(file, status) ? die : NULL};
}

/* Inflates .debug_info to the end of the unit that holds the offset. */
static bool prepare_units(struct sym_dwarf *file, uint64_t offset)
{
    enum { LONGEST_LENGTH = 12 };
    struct sym_section *info = &file->sections[SYM_INFO];
    while (file->units_ready <= offset && file->units_ready < info->size) {
        const unsigned char *bytes = sym_section_prefix(info, file->units_ready + LONGEST_LENGTH);
        struct sym_cursor in = {file, bytes, bytes ? info->size : 0, file->units_ready, false};
        unsigned offset_size;
        uint64_t length = sym_read_length(&in, &offset_size);
        uint64_t end = sym_cursor_ahead(&in, length);
        file->units_ready = in.failed ? info->size : end;
    }
    if (sym_section_prefix(info, file->units_ready))
        return true;
    sym_dwarf_damaged(file, info->name);
    return false;
}

/* libdwarf's function for this crashes unless some other call has loaded the section. */
uint64_t sym_entry_root_offset(struct sym_dwarf *file, uint64_t offset)
{
    if (!prepare_units(file, offset))
        return 0;
    struct sym_section *info = &file->sections[SYM_INFO];
    struct sym_cursor in = {file, sym_section_prefix(info, 0), info->size, offset, false};
    unsigned offset_size;
    sym_read_length(&in, &offset_size);
    if (sym_read_fixed(&in, sizeof(uint16_t)) >= 5 && sym_read_byte(&in) == DW_UT_skeleton)
        in.offset += sizeof(Dwarf_Sig8);
    /* The offset of the abbreviations, and the size of an address. */
    return in.failed ? 0 : in.offset + offset_size + 1;
}

struct sym_entry sym_entry_at(struct sym_dwarf *file, uint64_t offset)
{
    if (!file || !file->debug || !prepare_units(file, offset))
        return (struct sym_entry){file, NULL};
    Dwarf_Die die = NULL;
    int status = dwarf_offdie_b(file->debug, offset, true, &die, &file->error);
    return entry_if_ok(file, status, die);
}

struct sym_entry sym_entry_next_unit(struct sym_dwarf *file)
{
    if (!prepare_units(file, UINT64_MAX))
        return (struct sym_entry){file, NULL};
    Dwarf_Die die = NULL;
    Dwarf_Unsigned next;
    Dwarf_Half type;
    int status = dwarf_next_cu_header_d(file->debug, true, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                                        NULL, &next, &type, &file->error);
    if (status == DW_DLV_OK)
        status = dwarf_siblingof_b(file->debug, NULL, true, &die, &file->error);
    return entry_if_ok(file, status, die);
}

struct sym_entry sym_entry_child(struct sym_entry parent)
{
    Dwarf_Die die = NULL;
    int status = dwarf_child(parent.die, &die, &parent.file->error);
    return entry_if_ok(parent.file, status, die);
}

/* Makes it its next sibling. False, with no entry left, if the links below or after it are damaged.
 *
 * To pass over a subtree, libdwarf follows the sibling links inside it, and goes round for ever at
 * one that points to its own entry. So those links are first followed here, one at a time. */
static bool step_to_sibling(struct sym_entry *entry, int depth)
{
    struct sym_dwarf *file = entry->file;
    Dwarf_Half has_children = false;
    dwarf_die_abbrev_children_flag(entry->die, &has_children);
    bool is_sound = depth < SYM_MAX_NESTING;
    if (is_sound && has_children && sym_unit_links_siblings(file, entry->die) &&
        !sym_entry_has(*entry, DW_AT_sibling))
        for (struct sym_entry child = sym_entry_child(*entry); child.die;)
            is_sound = step_to_sibling(&child, depth + 1);

    Dwarf_Die die = NULL;
    int status = is_sound ? dwarf_siblingof_b(file->debug, entry->die, true, &die, &file->error)
                          : DW_DLV_NO_ENTRY;
    struct sym_entry next = entry_if_ok(file, status, die);
    if (depth == SYM_MAX_NESTING) {
        sym_dwarf_damaged(file, "entries are nested too deeply");
    } else if (next.die && sym_entry_offset(next) <= sym_entry_offset(*entry)) {
        sym_dwarf_damaged(file, "an entry's sibling precedes it");
        sym_entry_release(next);
        next.die = NULL;
        is_sound = false;
    }
    sym_entry_release(*entry);
    *entry = next;
    return is_sound && status != DW_DLV_ERROR;
}

struct sym_entry sym_entry_next(struct sym_entry entry)
{
    step_to_sibling(&entry, 0);
    return entry;
}

void sym_entry_release(struct sym_entry entry)
{
    if (entry.die)
        dwarf_dealloc_die(entry.die);
}

uint64_t sym_entry_offset(struct sym_entry entry)
{
    Dwarf_Off offset = 0;
    sym_dwarf_ok(entry.file, dwarf_dieoffset(entry.die, &offset, &entry.file->error));
    return offset;
}

Dwarf_Half sym_entry_tag(struct sym_entry entry)
{
    Dwarf_Half tag = 0;
    sym_dwarf_ok(entry.file, dwarf_tag(entry.die, &tag, &entry.file->error));
    return tag;
}

bool sym_entry_has(struct sym_entry entry, Dwarf_Half name)
{
    Dwarf_Bool has = false;
    sym_dwarf_ok(entry.file, dwarf_hasattr(entry.die, name, &has, &entry.file->error));
    return has;
}

bool sym_entry_is_under(struct sym_entry entry, struct sym_entry root)
{
    struct sym_dwarf *file = entry.file;
    Dwarf_Off own_root;
    return file == root.file &&
           sym_dwarf_ok(file, dwarf_CU_dieoffset_given_die(entry.die, &own_root, &file->error)) &&
           own_root == sym_entry_offset(root);
}

static Dwarf_Attribute find_attribute(struct sym_entry entry, Dwarf_Half name, Dwarf_Half *form)
{
    struct sym_dwarf *file = entry.file;
    Dwarf_Attribute attribute;
    *form = 0;
    if (!sym_dwarf_ok(file, dwarf_attr(entry.die, name, &attribute, &file->error)))
        return NULL;
    sym_dwarf_ok(file, dwarf_whatform(attribute, form, &file->error));
    return attribute;
}

bool sym_is_address_index(Dwarf_Half form)
{
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

static int read_number(Dwarf_Attribute attribute, Dwarf_Half form, Dwarf_Unsigned *number,
                       Dwarf_Error *error)
{
    if (sym_is_address_index(form))
        return dwarf_get_debug_addr_index(attribute, number, error);
    switch (form) {
    case DW_FORM_addr:
        return dwarf_formaddr(attribute, number, error);
    case DW_FORM_sdata:
    case DW_FORM_implicit_const: /* which the old dwarf_formudata rejects */
        return dwarf_formsdata(attribute, (Dwarf_Signed *)number, error);
    case DW_FORM_data1:
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
    case DW_FORM_udata:
    case DW_FORM_rnglistx:
        return dwarf_formudata(attribute, number, error);
    case DW_FORM_ref_sig8: /* type units hold no code */
        return DW_DLV_NO_ENTRY;
    default:
        return dwarf_global_formref(attribute, number, error);
    }
}

struct sym_value sym_entry_value(struct sym_entry entry, Dwarf_Half name)
{
    Dwarf_Half form;
    Dwarf_Attribute attribute = find_attribute(entry, name, &form);
    if (!attribute)
        return (struct sym_value){0};
    Dwarf_Unsigned number = 0;
    bool ok = sym_dwarf_ok(entry.file, read_number(attribute, form, &number, &entry.file->error));
    dwarf_dealloc_attribute(attribute);
    return ok ? (struct sym_value){form, number} : (struct sym_value){0};
}

struct sym_entry sym_entry_follow(struct sym_entry entry, Dwarf_Half name)
{
    struct sym_value target = sym_entry_value(entry, name);
    if (!target.form)
        return (struct sym_entry){entry.file, NULL};
    bool elsewhere = target.form == DW_FORM_GNU_ref_alt || target.form == DW_FORM_ref_sup4 ||
                     target.form == DW_FORM_ref_sup8;
    return sym_entry_at(elsewhere ? entry.file->alternate : entry.file, target.number);
}

static const char *alternate_text(struct sym_entry entry, Dwarf_Half name)
{
    struct sym_dwarf *alternate = entry.file->alternate;
    struct sym_value offset = sym_entry_value(entry, name);
    return alternate && offset.form ? sym_text_at(alternate, SYM_STR, offset.number) : NULL;
}

const char *sym_entry_text(struct sym_entry entry, Dwarf_Half name)
{
    Dwarf_Half form;
    Dwarf_Attribute attribute = find_attribute(entry, name, &form);
    if (!attribute)
        return NULL;
    const char *text = NULL;
    char *own;
    if (form == DW_FORM_GNU_strp_alt || form == DW_FORM_strp_sup)
        text = alternate_text(entry, name);
    else if (sym_dwarf_ok(entry.file, dwarf_formstring(attribute, &own, &entry.file->error)))
        text = own;
    dwarf_dealloc_attribute(attribute);
    return text;
}
