#include "analyzer/symbols/cursor.h"

#include <string.h>

struct sym_cursor sym_cursor_at(struct sym_dwarf *file, enum sym_section_id id, uint64_t offset)
{
    const unsigned char *bytes = sym_section_bytes(&file->sections[id]);
    return (struct sym_cursor){file, bytes, bytes ? file->sections[id].size : 0, offset, false};
}

uint64_t sym_cursor_ahead(struct sym_cursor *in, uint64_t size)
{
    if (!in->failed && in->offset <= in->size && size <= in->size - in->offset)
        return in->offset + size;
    sym_dwarf_damaged(in->file, "a table runs past its end");
    in->failed = true;
    return in->size;
}

uint8_t sym_read_byte(struct sym_cursor *in)
{
    in->offset = sym_cursor_ahead(in, 1);
    return in->failed ? 0 : in->bytes[in->offset - 1];
}

uint64_t sym_read_fixed(struct sym_cursor *in, uint64_t size)
{
    bool big_endian = in->file->elf->image[EI_DATA] == ELFDATA2MSB;
    uint64_t number = 0;
    for (unsigned i = 0; i < size && i < sizeof number; i++) {
        uint64_t byte = sym_read_byte(in);
        number = big_endian ? number << 8 | byte : number | byte << 8 * i;
    }
    return in->failed ? 0 : number;
}

uint64_t sym_read_length(struct sym_cursor *in, unsigned *offset_size)
{
    uint64_t length = sym_read_fixed(in, sizeof(uint32_t));
    *offset_size = length == UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
    return length == UINT32_MAX ? sym_read_fixed(in, sizeof(uint64_t)) : length;
}

static uint64_t read_leb(struct sym_cursor *in, bool is_signed)
{
    uint64_t number = 0;
    uint8_t byte = 0x80;
    unsigned shift = 0;
    for (; (byte & 0x80) && shift < 64; shift += 7) {
        byte = sym_read_byte(in);
        number |= (uint64_t)(byte & 0x7f) << shift;
    }
    if (is_signed && (byte & 0x40) && shift < 64)
        number |= UINT64_MAX << shift;
    return in->failed ? 0 : number;
}

uint64_t sym_read_uleb(struct sym_cursor *in)
{
    return read_leb(in, false);
}

uint64_t sym_read_sleb(struct sym_cursor *in)
{
    return read_leb(in, true);
}

const char *sym_read_text(struct sym_cursor *in)
{
    sym_cursor_ahead(in, 1);
    if (in->failed)
        return NULL;
    const char *text = (const char *)in->bytes + in->offset;
    in->offset = sym_cursor_ahead(in, strnlen(text, in->size - in->offset) + 1);
    return in->failed ? NULL : text;
}

const char *sym_text_at(struct sym_dwarf *file, enum sym_section_id id, uint64_t offset)
{
    struct sym_cursor in = sym_cursor_at(file, id, offset);
    return sym_read_text(&in);
}
