/* Runs the program that encodes a unit's line table. */
#pragma once

#include "analyzer/symbols/line_files.h"

struct sym_row {
    uint64_t address;
    uint32_t file;
    uint32_t line;
};

/* All zero is empty; free `rows` and the items of `sequences`. */
struct sym_rows {
    struct sym_row *rows;
    size_t row_count;
    struct sym_spans sequences; /* the value holds the first row and the number of rows */
};

/* `offset` is in .debug_line. `files` is filled as line_files.h says. */
void sym_rows_read(struct sym_rows *table, struct sym_files *files, struct sym_dwarf *file,
                   uint64_t offset);
/* NULL if no sequence holds the address. */
const struct sym_row *sym_rows_find(const struct sym_rows *table, uint64_t address);
