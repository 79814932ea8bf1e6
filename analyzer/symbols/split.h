/* Split DWARF: the part of a unit that -gsplit-dwarf leaves in a .dwo file or a .dwp package. */
#pragma once

#include "analyzer/symbols/entry.h"

/* The split files of one binary. Zero but for `binary_path` at first. */
struct sym_split_files {
    const char *binary_path;
    struct sym_dwarf **files; /* each with an ELF file of its own */
    size_t count;
    struct id_map numbers; /* by interned path */
    bool complained;
};

void sym_split_files_deinit(struct sym_split_files *files);

/* The root of the skeleton's split unit. None if it is no skeleton, or that unit is lost. */
struct sym_entry sym_split_find(struct sym_split_files *files, struct sym_entry skeleton);
