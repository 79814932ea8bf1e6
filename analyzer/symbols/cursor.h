/* Bounds-checked reading of a DWARF section. Once a read has failed, all give 0. */
#pragma once

#include "analyzer/symbols/dwarf_file.h"

struct sym_cursor {
    struct sym_dwarf *file;
    const unsigned char *bytes;
    uint64_t size;
    uint64_t offset;
    bool failed;
};

struct sym_cursor sym_cursor_at(struct sym_dwarf *file, enum sym_section_id id, uint64_t offset);
/* The offset `size` bytes ahead. Fails, and gives the end, if that lies outside. */
uint64_t sym_cursor_ahead(struct sym_cursor *in, uint64_t size);

uint8_t sym_read_byte(struct sym_cursor *in);
uint64_t sym_read_fixed(struct sym_cursor *in, uint64_t size);
/* The length that starts a unit or table. It also tells the size of the offsets there. */
uint64_t sym_read_length(struct sym_cursor *in, unsigned *offset_size);
uint64_t sym_read_uleb(struct sym_cursor *in);
/* In two's complement. */
uint64_t sym_read_sleb(struct sym_cursor *in);
/* These point into the section; NULL on failure. */
const char *sym_read_text(struct sym_cursor *in);
const char *sym_text_at(struct sym_dwarf *file, enum sym_section_id id, uint64_t offset);
