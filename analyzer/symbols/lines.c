#include "analyzer/symbols/lines.h"

#include "experiments/binaries/paths.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

void sym_lines_read(struct sym_lines *lines, struct sym_entry root)
{
    struct sym_value offset = sym_entry_value(root, DW_AT_stmt_list);
    if (!offset.form)
        return;
    lines->directory = sym_entry_text(root, DW_AT_comp_dir);
    sym_rows_read(&lines->table, &lines->files, root.file, offset.number);
}

void sym_lines_deinit(struct sym_lines *lines)
{
    free(lines->files.items);
    free(lines->table.rows);
    free(lines->table.sequences.items);
}

/* Any number of files may share one huge text of a damaged file. */
static bool could_be_path(const char *text)
{
    return !text || strnlen(text, PATH_MAX) < PATH_MAX;
}

const char *sym_lines_file(struct sym_lines *lines, struct sym_store *store, uint64_t number)
{
    if (number >= lines->files.count)
        return NULL;
    struct sym_source_file *file = &lines->files.items[number];
    if (file->name && !file->path && could_be_path(file->name) && could_be_path(file->directory) &&
        could_be_path(lines->directory)) {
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
