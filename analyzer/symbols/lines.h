/* The line table of one compilation unit. */
#pragma once

#include "analyzer/symbols/entry.h"
#include "analyzer/symbols/frame.h"
#include "analyzer/symbols/line_program.h"

/* All zero is an empty table. */
struct sym_lines {
    struct sym_files files;
    struct sym_rows table;
    const char *directory; /* the compiler's, or NULL */
};

void sym_lines_read(struct sym_lines *lines, struct sym_entry root);
void sym_lines_deinit(struct sym_lines *lines);

/* The interned path of a file, or NULL. */
const char *sym_lines_file(struct sym_lines *lines, struct sym_store *store, uint64_t number);
/* Sets the frame's file and line, if the table has the address. */
void sym_lines_find(struct sym_lines *lines, struct sym_store *store, uint64_t address,
                    struct sym_frame *frame);
