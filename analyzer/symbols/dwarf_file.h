/* One file's DWARF, open in libdwarf. The differences between its releases end here. */
#pragma once

#include "analyzer/symbols/sections.h"
#include "analyzer/symbols/spans.h"

#include <dwarf.h>
#include <libdwarf.h>

#ifdef DW_LIBDWARF_VERSION
typedef Dwarf_Obj_Access_Interface_a sym_dwarf_access;
#else
typedef Dwarf_Obj_Access_Interface sym_dwarf_access;
#endif

struct sym_dwarf {
    struct sym_store *store;
    const struct sym_elf *elf;
    struct sym_section sections[SYM_SECTION_COUNT];
    sym_dwarf_access access;
    Dwarf_Debug debug; /* NULL if there are no entries that can be read */
    Dwarf_Error error; /* pass its address to libdwarf, and the result to sym_dwarf_ok */
    bool complained;
    uint64_t items_left;         /* for sym_dwarf_admit */
    uint64_t units_ready;        /* how much of .debug_info is inflated, in whole units */
    struct sym_dwarf *alternate; /* dwz's; borrowed */
    struct id_map names;         /* entry_names.c keeps these two, by offset */
    struct sym_spans_by_entry children;
    struct {
        uint64_t end;
        bool links_siblings;
    } last_unit; /* that sibling_links.c has looked at */
};

/* `elf` must outlive the result. */
struct sym_dwarf *sym_dwarf_open(struct sym_store *store, const struct sym_elf *elf, bool split);
void sym_dwarf_close(struct sym_dwarf *file);

/* Ask before keeping a row, a range or the like. Compression, and entries that share a list, let a
 * small damaged file describe any number of them; too many for its size are damage. */
bool sym_dwarf_admit(struct sym_dwarf *file);
/* Counts a name or path that was put together and kept against the same allowance. */
void sym_dwarf_count_text(struct sym_dwarf *file, const char *text);

/* Whether a call of libdwarf gave a result. An error becomes the file's problem. */
bool sym_dwarf_ok(struct sym_dwarf *file, int status);
/* Only a file's first damage is reported. */
void sym_dwarf_damaged(struct sym_dwarf *file, const char *detail);
