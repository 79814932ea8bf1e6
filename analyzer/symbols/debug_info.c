#include "analyzer/symbols/debug_info.h"

#include "analyzer/symbols/cursor.h"
#include "analyzer/symbols/ranges.h"
#include "analyzer/symbols/spans.h"
#include "analyzer/symbols/unit.h"
#include "experiments/binaries/locate.h"

#include <stdlib.h>

struct sym_debug_info {
    struct sym_dwarf *file;
    struct sym_elf *alternate_elf;
    struct sym_split_files split_files;
    struct sym_spans spans; /* of the offsets of the units' headers */
    bool scanned_roots;
    struct sym_unit **units;
    size_t unit_count;
    struct id_map unit_numbers; /* by the offset of the root */
};

static void read_arange_set(struct sym_debug_info *info, struct sym_cursor in, uint64_t start,
                            unsigned offset_size)
{
    uint64_t version = sym_read_fixed(&in, sizeof(uint16_t));
    uint64_t unit = sym_read_fixed(&in, offset_size);
    uint8_t address_size = sym_read_byte(&in);
    uint8_t segment_size = sym_read_byte(&in);
    if (version != 2 || segment_size != 0 || address_size == 0)
        return;
    uint64_t pair_size = 2 * address_size;
    in.offset += (pair_size - (in.offset - start) % pair_size) % pair_size;
    while (!in.failed && in.offset + pair_size <= in.size && sym_dwarf_admit(in.file)) {
        uint64_t address = sym_read_fixed(&in, address_size);
        uint64_t length = sym_read_fixed(&in, address_size);
        if (!sym_is_discarded(address))
            sym_spans_add(&info->spans, address, address + length, unit);
    }
}

/* dwarf_get_aranges visits the header of every unit, for which all of them must be inflated. */
static void read_aranges(struct sym_debug_info *info)
{
    struct sym_cursor in = sym_cursor_at(info->file, SYM_ARANGES, 0);
    while (in.offset < in.size) {
        struct sym_cursor set = in;
        unsigned offset_size;
        uint64_t length = sym_read_length(&set, &offset_size);
        set.size = sym_cursor_ahead(&set, length);
        read_arange_set(info, set, in.offset, offset_size);
        in.offset = set.size;
    }
    sym_spans_sort(&info->spans);
}

/* clang writes no .debug_aranges, so that section may cover only some of the units, or none. */
static void scan_roots(struct sym_debug_info *info)
{
    info->scanned_roots = true;
    for (struct sym_entry root; (root = sym_entry_next_unit(info->file)).die;) {
        struct sym_bases bases = sym_bases_of_unit(root);
        Dwarf_Off header;
        Dwarf_Off length;
        if (sym_dwarf_ok(root.file,
                         dwarf_die_CU_offset_range(root.die, &header, &length, &root.file->error)))
            sym_add_ranges(&info->spans, &bases, root, header);
        sym_entry_release(root);
    }
    sym_spans_sort(&info->spans);
}

struct sym_debug_info *sym_debug_info_open(struct sym_store *store, const struct sym_elf *binary,
                                           const struct sym_elf *debug_file,
                                           const struct sym_identity *identity)
{
    struct sym_debug_info *info = mem_zeroed(1, sizeof *info);
    const char *path = identity->path;
    info->split_files.binary_path = path;
    info->file = sym_dwarf_open(store, binary, false);
    if (!info->file->debug && debug_file) {
        sym_dwarf_close(info->file);
        info->file = sym_dwarf_open(store, debug_file, false);
        path = debug_file->path;
    }
    if (info->file->debug) {
        info->alternate_elf =
            sym_locate_alternate(store, info->file->elf, path, identity->archive_dir);
        if (info->alternate_elf)
            info->file->alternate = sym_dwarf_open(store, info->alternate_elf, false);
        read_aranges(info);
    }
    return info;
}

void sym_debug_info_close(struct sym_debug_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < info->unit_count; i++)
        sym_unit_close(info->units[i]);
    free(info->units);
    free(info->spans.items);
    id_map_clear(&info->unit_numbers);
    sym_split_files_deinit(&info->split_files);
    sym_dwarf_close(info->file->alternate);
    sym_dwarf_close(info->file);
    sym_elf_close(info->alternate_elf);
    free(info);
}

/* Every unit that uses an inline function may claim its one copy; the linker keeps the first. */
static const struct sym_span *find_first(const struct sym_debug_info *info, uint64_t address)
{
    const struct sym_span *first = NULL;
    for (const struct sym_span *span = NULL; (span = sym_spans_find(&info->spans, address, span));)
        if (!first || span->value < first->value)
            first = span;
    return first;
}

static struct sym_unit *find_unit(struct sym_debug_info *info, uint64_t address)
{
    const struct sym_span *span = find_first(info, address);
    if (!span && !info->scanned_roots) {
        scan_roots(info);
        span = find_first(info, address);
    }
    uint64_t root = span ? sym_entry_root_offset(info->file, span->value) : 0;
    if (!root)
        return NULL;
    uint64_t number = id_map_get(&info->unit_numbers, root);
    if (number)
        return info->units[number - 1];
    struct sym_unit *unit = sym_unit_open(info->file, root, &info->split_files);
    if (unit) {
        *MEM_APPEND(info->units, info->unit_count) = unit;
        id_map_put(&info->unit_numbers, root, info->unit_count);
    }
    return unit;
}

size_t sym_debug_info_find(struct sym_debug_info *info, uint64_t address, const char *function,
                           struct sym_frame frames[SYM_MAX_FRAMES])
{
    frames[0] = (struct sym_frame){.function = function};
    struct sym_unit *unit = info->file->debug ? find_unit(info, address) : NULL;
    return unit ? sym_unit_find(unit, address, function, frames) : 1;
}
