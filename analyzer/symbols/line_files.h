/* The directories and files in the header of a line table. */
#pragma once

#include "analyzer/symbols/cursor.h"

struct sym_source_file {
    const char *directory; /* NULL for the compiler's */
    const char *name;      /* NULL if unknown */
    const char *path;      /* for the caller */
};

struct sym_files {
    struct sym_source_file *items;
    size_t count;
};

/* Adds an item for each file number from 0. `in` spans the header's last part. */
void sym_files_read(struct sym_files *files, struct sym_cursor in, unsigned version,
                    unsigned offset_size);
