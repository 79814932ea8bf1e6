#include "analyzer/symbols/lines.h"

#include "experiments/binaries/paths.h"

#include <stdlib.h>

struct source_file {
    const char *directory; /* NULL for the compiler's */
    const char *name;
    const char *path; /* set by the first lookup */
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
    dwarf_srclines_dealloc_b(context);
    sym_rows_read(&lines->table, dwarf, sym_entry_value(root, DW_AT_stmt_list).number);
}

void sym_lines_deinit(struct sym_lines *lines)
{
    free(lines->files.items);
    free(lines->table.rows.items);
    free(lines->table.sequences.items);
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
    const struct sym_row *row = sym_rows_find(&lines->table, address);
    if (!row)
        return;
    frame->file = sym_lines_file(lines, store, row->file);
    frame->line = frame->file ? row->line : 0;
}
