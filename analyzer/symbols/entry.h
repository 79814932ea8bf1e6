/* Debugging information entries (DIEs) and their attributes. Errors become the file's problem. */
#pragma once

#include "analyzer/symbols/dwarf_file.h"

/* Limits recursion, and the chains of references that a damaged file can make circular. */
enum { SYM_MAX_NESTING = 512 };

/* `die` is NULL where there is no such entry. Release every other. */
struct sym_entry {
    struct sym_dwarf *file;
    Dwarf_Die die;
};

struct sym_entry sym_entry_at(struct sym_dwarf *file, uint64_t offset);
/* The offset of the root of the unit whose header is at `offset`; 0 if there is none. */
uint64_t sym_entry_root_offset(struct sym_dwarf *file, uint64_t offset);
/* The root of the file's next unit. After the last, the file starts again. */
struct sym_entry sym_entry_next_unit(struct sym_dwarf *file);
struct sym_entry sym_entry_child(struct sym_entry parent);
/* Releases `entry`, so a loop that runs to its end has nothing left to release. */
struct sym_entry sym_entry_next(struct sym_entry entry);
/* The entry that an attribute refers to, which may be in the alternate file. */
struct sym_entry sym_entry_follow(struct sym_entry entry, Dwarf_Half name);
void sym_entry_release(struct sym_entry entry);

uint64_t sym_entry_offset(struct sym_entry entry);
Dwarf_Half sym_entry_tag(struct sym_entry entry);
bool sym_entry_has(struct sym_entry entry, Dwarf_Half name);
/* Whether it lies in the unit that has this root. */
bool sym_entry_is_under(struct sym_entry entry, struct sym_entry root);

/* A constant, address, index or section offset; `form` says which, and is 0 if there is none. */
struct sym_value {
    Dwarf_Half form;
    uint64_t number;
};

struct sym_value sym_entry_value(struct sym_entry entry, Dwarf_Half name);
bool sym_is_address_index(Dwarf_Half form);
/* NULL if there is none. The text lasts as long as the file. */
const char *sym_entry_text(struct sym_entry entry, Dwarf_Half name);
