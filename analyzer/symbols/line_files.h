/* The directories and files in the header of a line table. */
#pragma once

#include "analyzer/symbols/cursor.h"

struct sym_source_file {
    const char *directory; /* NULL for the compiler's */
    const char *name;      /* NULL if unknown */
    const char *path;      /* for the caller */
};

/* Adds a struct sym_source_file for each file number from 0. `in` spans the header's last part. */
void sym_files_read(struct sym_array *files, struct sym_cursor in, unsigned version,
                    unsigned offset_size);
