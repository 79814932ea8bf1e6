#include "analyzer/symbols/debug_info.h"

#include "analyzer/symbols/ranges.h"
#include "analyzer/symbols/spans.h"
#include "analyzer/symbols/unit.h"
#include "experiments/binaries/locate.h"

#include <stdlib.h>

struct sym_debug_info {
    struct sym_dwarf *file;
    struct sym_elf *alternate_elf;
    struct sym_split_files split_files;
    struct sym_array spans; /* of the offsets of the units' roots */
    bool scanned_roots;
    struct sym_array units; /* of struct sym_unit * */
    struct sym_map units_by_offset;
};

static void read_aranges(struct sym_debug_info *info)
{
    struct sym_dwarf *file = info->file;
    Dwarf_Arange *ranges;
    Dwarf_Signed count;
    if (!sym_dwarf_ok(file, dwarf_get_aranges(file->debug, &ranges, &count, &file->error)))
        return;
    for (Dwarf_Signed i = 0; i < count; i++) {
        Dwarf_Addr start;
        Dwarf_Unsigned length;
        Dwarf_Off root;
        if (sym_dwarf_ok(file, dwarf_get_arange_info_b(ranges[i], NULL, NULL, &start, &length,
                                                       &root, &file->error)) &&
            !sym_is_discarded(start) && !sym_spans_add(&info->spans, start, start + length, root))
            file->store->out_of_memory = true;
        dwarf_dealloc(file->debug, ranges[i], DW_DLA_ARANGE);
    }
    dwarf_dealloc(file->debug, ranges, DW_DLA_LIST);
    sym_spans_sort(&info->spans);
}

/* clang writes no .debug_aranges, so that section may cover only some of the units, or none. */
static void scan_roots(struct sym_debug_info *info)
{
    info->scanned_roots = true;
    for (struct sym_entry root; (root = sym_entry_next_unit(info->file)).die;) {
        struct sym_bases bases = sym_bases_of_unit(root);
        sym_add_ranges(&info->spans, &bases, root, sym_entry_offset(root));
        sym_entry_release(root);
    }
    sym_spans_sort(&info->spans);
}

struct sym_debug_info *sym_debug_info_open(struct sym_store *store, const struct sym_elf *binary,
                                           const struct sym_elf *debug_file,
                                           const struct sym_identity *identity)
{
    struct sym_debug_info *info = sym_allocate(store, sizeof *info);
    if (!info)
        return NULL;
    const char *path = identity->path;
    info->split_files.binary_path = path;
    info->file = sym_dwarf_open(store, binary, false);
    if (info->file && !info->file->debug && debug_file) {
        sym_dwarf_close(info->file);
        info->file = sym_dwarf_open(store, debug_file, false);
        path = debug_file->path;
    }
    if (info->file && info->file->debug) {
        info->alternate_elf =
            sym_locate_alternate(store, info->file->elf, path, identity->archive_dir);
        info->file->alternate = sym_dwarf_open(store, info->alternate_elf, false);
        read_aranges(info);
    }
    return info;
}

void sym_debug_info_close(struct sym_debug_info *info)
{
    if (!info || !info->file)
        return;
    for (size_t i = 0; i < info->units.count; i++)
        sym_unit_close(((struct sym_unit **)info->units.items)[i]);
    free(info->units.items);
    free(info->spans.items);
    sym_map_deinit(&info->units_by_offset);
    sym_split_files_deinit(&info->split_files);
    sym_dwarf_close(info->file->alternate);
    sym_dwarf_close(info->file);
    sym_elf_close(info->alternate_elf);
}

/* Every unit that uses an inline function may claim its one copy; the linker keeps the first. */
static uint64_t find_root(const struct sym_debug_info *info, uint64_t address)
{
    uint64_t root = 0;
    for (const struct sym_span *span = NULL; (span = sym_spans_find(&info->spans, address, span));)
        if (!root || span->value < root)
            root = span->value;
    return root;
}

static struct sym_unit *find_unit(struct sym_debug_info *info, uint64_t address)
{
    uint64_t root = find_root(info, address);
    if (!root && !info->scanned_roots) {
        scan_roots(info);
        root = find_root(info, address);
    }
    if (!root)
        return NULL;
    struct sym_unit *unit = sym_map_get(&info->units_by_offset, root);
    if (unit || !(unit = sym_unit_open(info->file, root, &info->split_files)))
        return unit;
    if (!sym_array_add(&info->units, &unit, sizeof unit)) {
        info->file->store->out_of_memory = true;
        sym_unit_close(unit);
        return NULL;
    }
    info->file->store->out_of_memory |= !sym_map_put(&info->units_by_offset, root, unit);
    return unit;
}

size_t sym_debug_info_find(struct sym_debug_info *info, uint64_t address, const char *function,
                           struct sym_frame frames[SYM_MAX_FRAMES])
{
    frames[0] = (struct sym_frame){.function = function};
    struct sym_unit *unit =
        info && info->file && info->file->debug ? find_unit(info, address) : NULL;
    return unit ? sym_unit_find(unit, address, function, frames) : 1;
}
