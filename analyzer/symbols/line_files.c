/* libdwarf 20210528 allocates whatever count a header claims, and gives the files only after
 * running the whole line program. */
#include "analyzer/symbols/line_files.h"

#include <stdlib.h>

struct header {
    struct sym_cursor in;
    unsigned offset_size;
    struct sym_files directories; /* with only a name */
};

static const char *directory_name(const struct header *header, uint64_t number)
{
    const struct sym_source_file *directories = header->directories.items;
    return number > 0 && number < header->directories.count ? directories[number].name : NULL;
}

static void add(struct header *header, struct sym_files *list, struct sym_source_file file)
{
    header->in.failed |= !sym_dwarf_admit(header->in.file);
    if (!header->in.failed)
        *MEM_APPEND(list->items, list->count) = file;
}

/* Before DWARF 5, both lists count from 1 and end with an empty name. */
static void read_old_list(struct header *header, struct sym_files *list)
{
    add(header, list, (struct sym_source_file){0});
    for (const char *name; (name = sym_read_text(&header->in)) && *name;) {
        struct sym_source_file file = {.name = name};
        if (list != &header->directories) {
            file.directory = directory_name(header, sym_read_uleb(&header->in));
            sym_read_uleb(&header->in); /* its time */
            sym_read_uleb(&header->in); /* and size */
        }
        add(header, list, file);
    }
}

static const char *text_elsewhere(struct header *header, struct sym_dwarf *file,
                                  enum sym_section_id section)
{
    uint64_t offset = sym_read_fixed(&header->in, header->offset_size);
    return file ? sym_text_at(file, section, offset) : NULL;
}

struct value {
    const char *text;
    uint64_t number;
};

static struct value read_value(struct header *header, uint64_t form)
{
    struct sym_cursor *in = &header->in;
    switch (form) {
    case DW_FORM_string:
        return (struct value){.text = sym_read_text(in)};
    case DW_FORM_line_strp:
        return (struct value){.text = text_elsewhere(header, in->file, SYM_LINE_STR)};
    case DW_FORM_strp:
        return (struct value){.text = text_elsewhere(header, in->file, SYM_STR)};
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return (struct value){.text = text_elsewhere(header, in->file->alternate, SYM_STR)};
    case DW_FORM_udata:
        return (struct value){.number = sym_read_uleb(in)};
    case DW_FORM_data1:
        return (struct value){.number = sym_read_byte(in)};
    case DW_FORM_data2:
        return (struct value){.number = sym_read_fixed(in, sizeof(uint16_t))};
    case DW_FORM_data4:
        return (struct value){.number = sym_read_fixed(in, sizeof(uint32_t))};
    case DW_FORM_data8:
        return (struct value){.number = sym_read_fixed(in, sizeof(uint64_t))};
    case DW_FORM_data16:
        in->offset = sym_cursor_ahead(in, 2 * sizeof(uint64_t));
        break;
    case DW_FORM_block:
        in->offset = sym_cursor_ahead(in, sym_read_uleb(in));
        break;
    default:
        sym_dwarf_damaged(in->file, "unknown form in the header of a line table");
        in->failed = true;
    }
    return (struct value){0};
}

/* Every value takes a byte or more, so the header's size bounds the work. */
static void read_list(struct header *header, struct sym_files *list)
{
    struct sym_cursor *in = &header->in;
    struct {
        uint64_t content, form;
    } columns[UINT8_MAX];
    uint8_t column_count = sym_read_byte(in);
    for (size_t i = 0; i < column_count; i++) {
        columns[i].content = sym_read_uleb(in);
        columns[i].form = sym_read_uleb(in);
    }
    for (uint64_t left = sym_read_uleb(in); left && column_count && !in->failed; left--) {
        struct sym_source_file file = {0};
        for (size_t i = 0; i < column_count; i++) {
            struct value value = read_value(header, columns[i].form);
            if (columns[i].content == DW_LNCT_path)
                file.name = value.text;
            else if (columns[i].content == DW_LNCT_directory_index)
                file.directory = directory_name(header, value.number);
        }
        add(header, list, file);
    }
}

void sym_files_read(struct sym_files *files, struct sym_cursor in, unsigned version,
                    unsigned offset_size)
{
    struct header header = {.in = in, .offset_size = offset_size};
    (version >= 5 ? read_list : read_old_list)(&header, &header.directories);
    (version >= 5 ? read_list : read_old_list)(&header, files);
    free(header.directories.items);
}
