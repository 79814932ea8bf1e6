/* libdwarf gets the sections from us, so it needs no descriptor and no decompressor of its own. */
#include "analyzer/symbols/dwarf_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A file may have this many items, and one for each of its bytes. Real ones have one in ten. */
enum { SPARE_ITEMS = 4 << 20, LETTERS_AN_ITEM = 32 };
/* An extract counts as its original, within reason. */
enum { MAX_EXTRACT_RATIO = 16 };

/* As in ELF, section 0 is empty. Range lists are left out: see ranges.c. */
enum { EXPOSED_SECTIONS = 1 + SYM_RANGES };

#ifdef DW_LIBDWARF_VERSION
typedef Dwarf_Unsigned section_index;
typedef Dwarf_Small byte_order;
typedef Dwarf_Obj_Access_Section_a section_description;
typedef Dwarf_Obj_Access_Methods_a access_methods;
#define SECTION_FIELD(name) as_##name
#define METHOD(name) om_##name
#define LITTLE_END DW_END_little
#define BIG_END DW_END_big
#define finish_dwarf(file) dwarf_object_finish((file)->debug)
#else
typedef Dwarf_Half section_index;
typedef Dwarf_Endianness byte_order;
typedef Dwarf_Obj_Access_Section section_description;
typedef Dwarf_Obj_Access_Methods access_methods;
#define SECTION_FIELD(name) name
#define METHOD(name) name
#define LITTLE_END DW_OBJECT_LSB
#define BIG_END DW_OBJECT_MSB
#define finish_dwarf(file) dwarf_object_finish((file)->debug, &(file)->error)
#endif

static struct sym_section *exposed_section(struct sym_dwarf *file, section_index index)
{
    bool exposed = index > 0 && index < EXPOSED_SECTIONS && file->sections[index - 1].name;
    return exposed ? &file->sections[index - 1] : NULL;
}

static int describe_section(void *file, section_index index, section_description *description,
                            int *error)
{
    (void)error;
    const struct sym_section *section = exposed_section(file, index);
    *description = (section_description){.SECTION_FIELD(name) = section ? section->name : "",
                                         .SECTION_FIELD(size) = section ? section->size : 0,
                                         .SECTION_FIELD(type) = section ? SHT_PROGBITS : SHT_NULL};
    return DW_DLV_OK;
}

static int load_section(void *file, section_index index, Dwarf_Small **bytes, int *error)
{
    struct sym_section *section = exposed_section(file, index);
    if (!section)
        return DW_DLV_NO_ENTRY;
    /* Inflating takes most of the time, so entry.c asks for the units as they are needed. */
    *bytes = sym_section_prefix(section, index - 1 == SYM_INFO ? 0 : section->size);
    if (*bytes)
        return DW_DLV_OK;
    sym_dwarf_damaged(file, section->name);
    *error = DW_DLE_ELF_SECT_ERR;
    return DW_DLV_ERROR;
}

static byte_order get_byte_order(void *file)
{
    const struct sym_elf *elf = ((struct sym_dwarf *)file)->elf;
    return elf->image[EI_DATA] == ELFDATA2MSB ? BIG_END : LITTLE_END;
}

static Dwarf_Small get_word_size(void *file)
{
    const struct sym_elf *elf = ((struct sym_dwarf *)file)->elf;
    return elf->image[EI_CLASS] == ELFCLASS32 ? sizeof(uint32_t) : sizeof(uint64_t);
}

static Dwarf_Unsigned count_sections(void *file)
{
    (void)file;
    return EXPOSED_SECTIONS;
}

#ifdef DW_LIBDWARF_VERSION
/* libdwarf doubts any size above the file's, so this counts the sections as inflated. */
static Dwarf_Unsigned get_file_size(void *context)
{
    const struct sym_dwarf *file = context;
    Dwarf_Unsigned size = file->elf->size;
    for (int id = 0; id < SYM_SECTION_COUNT; id++)
        size += file->sections[id].size;
    return size;
}
#endif

static const access_methods methods = {
    .METHOD(get_section_info) = describe_section,
    .METHOD(get_byte_order) = get_byte_order,
    .METHOD(get_length_size) = get_word_size,
    .METHOD(get_pointer_size) = get_word_size,
    .METHOD(get_section_count) = count_sections,
    .METHOD(load_section) = load_section,
#ifdef DW_LIBDWARF_VERSION
    .METHOD(get_filesize) = get_file_size,
#endif
};

struct sym_dwarf *sym_dwarf_open(struct sym_store *store, const struct sym_elf *elf, bool split)
{
    struct sym_dwarf *file = mem_zeroed(1, sizeof *file);
    *file = (struct sym_dwarf){.store = store, .elf = elf, .access = {file, &methods}};
    file->items_left = MIN(elf->original_size, elf->size * MAX_EXTRACT_RATIO) + SPARE_ITEMS;
    sym_sections_init(file->sections, store, elf, split);
    if (!file->sections[SYM_INFO].name)
        return file;
    int status = dwarf_object_init_b(&file->access, NULL, NULL, DW_GROUPNUMBER_ANY, &file->debug,
                                     &file->error);
    if (status != DW_DLV_OK)
        file->debug = NULL;
    sym_dwarf_ok(file, status);
    return file;
}

void sym_dwarf_close(struct sym_dwarf *file)
{
    if (!file)
        return;
    if (file->debug)
        finish_dwarf(file);
    sym_sections_deinit(file->sections);
    id_map_clear(&file->names);
    sym_spans_by_entry_deinit(&file->children);
    free(file);
}

bool sym_dwarf_admit(struct sym_dwarf *file)
{
    if (!file->items_left) {
        sym_dwarf_damaged(file, "too many lines, ranges and names for the file's size");
        return false;
    }
    file->items_left--;
    return true;
}

void sym_dwarf_count_text(struct sym_dwarf *file, const char *text)
{
    file->items_left -= MIN(file->items_left, strlen(text) / LETTERS_AN_ITEM);
}

bool sym_dwarf_ok(struct sym_dwarf *file, int status)
{
    if (status == DW_DLV_ERROR) {
        sym_dwarf_damaged(file, file->error ? dwarf_errmsg_by_number(dwarf_errno(file->error))
                                            : "libdwarf gives no cause");
        if (file->error)
            dwarf_dealloc(file->debug, file->error, DW_DLA_ERROR);
        file->error = NULL;
    }
    return status == DW_DLV_OK;
}

void sym_dwarf_damaged(struct sym_dwarf *file, const char *detail)
{
    if (file->complained)
        return;
    file->complained = true;
    string_set_format(&file->store->problems,
                      "%s: damaged or unsupported debug information (%s); some "
                      "lines and inlined functions are missing",
                      file->elf->path, detail);
}
