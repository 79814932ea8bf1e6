#include "analyzer/symbols/lines.h"

#include "analyzer/symbols/ranges.h"
#include "analyzer/symbols/spans.h"
#include "experiments/binaries/paths.h"

#include <stdlib.h>

struct source_file {
    const char *directory; /* NULL for the compiler's */
    const char *name;
    const char *path; /* set by the first lookup */
};

struct row {
    uint64_t address;
    uint32_t file;
    uint32_t line;
};

/* dwarf_srcfiles would join the paths, but cannot follow the unit's directory into a dwz file. */
static bool read_file(struct sym_dwarf *dwarf, Dwarf_Line_Context context, Dwarf_Signed number,
                      struct source_file *file)
{
    Dwarf_Unsigned directory;
    if (!sym_dwarf_ok(dwarf, dwarf_srclines_files_data_b(context, number, &file->name, &directory,
                                                         NULL, NULL, NULL, &dwarf->error)))
        return false;
    return directory == 0 ||
           sym_dwarf_ok(dwarf, dwarf_srclines_include_dir_data(context, (Dwarf_Signed)directory,
                                                               &file->directory, &dwarf->error));
}

static void read_files(struct sym_lines *lines, struct sym_dwarf *dwarf, Dwarf_Line_Context context)
{
    Dwarf_Signed first;
    Dwarf_Signed count;
    Dwarf_Signed end;
    if (!sym_dwarf_ok(dwarf,
                      dwarf_srclines_files_indexes(context, &first, &count, &end, &dwarf->error)))
        return;
    for (Dwarf_Signed number = 0; number < end; number++) {
        struct source_file file = {0};
        if (number >= first && !read_file(dwarf, context, number, &file))
            file.name = NULL;
        if (!sym_array_add(&lines->files, &file, sizeof file)) {
            dwarf->store->out_of_memory = true;
            return;
        }
    }
}

static bool read_row(struct sym_dwarf *dwarf, Dwarf_Line line, struct row *row, Dwarf_Bool *last)
{
    Dwarf_Addr address;
    Dwarf_Unsigned file;
    Dwarf_Unsigned number;
    if (!sym_dwarf_ok(dwarf, dwarf_lineaddr(line, &address, &dwarf->error)) ||
        !sym_dwarf_ok(dwarf, dwarf_line_srcfileno(line, &file, &dwarf->error)) ||
        !sym_dwarf_ok(dwarf, dwarf_lineno(line, &number, &dwarf->error)) ||
        !sym_dwarf_ok(dwarf, dwarf_lineendsequence(line, last, &dwarf->error)))
        return false;
    *row = (struct row){address, (uint32_t)file, (uint32_t)number};
    return true;
}

/* Makes a sequence of the rows from `first` on. False when out of memory. */
static bool end_sequence(struct sym_lines *lines, uint64_t first, uint64_t end_address)
{
    const struct row *rows = lines->rows.items;
    if (first < lines->rows.count && !sym_is_discarded(rows[first].address))
        return sym_spans_add(&lines->sequences, rows[first].address, end_address,
                             first << 32 | (lines->rows.count - first));
    lines->rows.count = first;
    return true;
}

static void read_rows(struct sym_lines *lines, struct sym_dwarf *dwarf, Dwarf_Line_Context context)
{
    Dwarf_Line *table;
    Dwarf_Signed count;
    if (!sym_dwarf_ok(dwarf,
                      dwarf_srclines_from_linecontext(context, &table, &count, &dwarf->error)))
        return;
    size_t first = 0;
    struct row row;
    Dwarf_Bool last;
    for (Dwarf_Signed i = 0; i < count && i < UINT32_MAX && read_row(dwarf, table[i], &row, &last);
         i++) {
        if (!(last ? end_sequence(lines, first, row.address)
                   : sym_array_add(&lines->rows, &row, sizeof row))) {
            dwarf->store->out_of_memory = true;
            break;
        }
        if (last)
            first = lines->rows.count;
    }
    sym_spans_sort(&lines->sequences);
}

void sym_lines_read(struct sym_lines *lines, struct sym_entry root)
{
    struct sym_dwarf *dwarf = root.file;
    Dwarf_Unsigned version;
    Dwarf_Small table_count;
    Dwarf_Line_Context context;
    if (!sym_dwarf_ok(dwarf,
                      dwarf_srclines_b(root.die, &version, &table_count, &context, &dwarf->error)))
        return;
    lines->directory = sym_entry_text(root, DW_AT_comp_dir);
    read_files(lines, dwarf, context);
    read_rows(lines, dwarf, context);
    dwarf_srclines_dealloc_b(context);
}

void sym_lines_deinit(struct sym_lines *lines)
{
    free(lines->files.items);
    free(lines->rows.items);
    free(lines->sequences.items);
}

const char *sym_lines_file(struct sym_lines *lines, struct sym_store *store, uint64_t number)
{
    if (number >= lines->files.count)
        return NULL;
    struct source_file *file = (struct source_file *)lines->files.items + number;
    if (file->name && !file->path) {
        const char *relative = sym_path_join(store, file->directory, file->name);
        file->path = sym_path_tidy(store, sym_path_join(store, lines->directory, relative));
    }
    return file->path;
}

void sym_lines_find(struct sym_lines *lines, struct sym_store *store, uint64_t address,
                    struct sym_frame *frame)
{
    const struct sym_span *sequence = sym_spans_find(&lines->sequences, address, NULL);
    if (!sequence)
        return;
    const struct row *row = (const struct row *)lines->rows.items + (sequence->value >> 32);
    for (uint32_t count = (uint32_t)sequence->value; count > 1;) {
        uint32_t half = count / 2;
        if (row[half].address <= address)
            row += half;
        count -= half;
    }
    frame->file = sym_lines_file(lines, store, row->file);
    frame->line = frame->file ? row->line : 0;
}
