#include "analyzer/symbols/sections.h"

#include "experiments/base/prefix.h"

#include <endian.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum { INFLATE_STEP = 128 * 1024 };

static void skip_header(struct sym_section *section, size_t header_size, uint32_t compression,
                        uint64_t size)
{
    section->stored += header_size;
    section->stored_size -= header_size;
    section->compression = compression;
    section->size = size;
    section->damaged = size / SYM_MAX_COMPRESSION_RATIO > section->stored_size;
}

static void read_elf_compression(struct sym_section *section, const struct sym_elf *file,
                                 Elf_Scn *elf_section)
{
    GElf_Chdr header;
    size_t size = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    section->damaged = section->stored_size < size || !gelf_getchdr(elf_section, &header);
    if (!section->damaged)
        skip_header(section, size, header.ch_type, header.ch_size);
}

/* A .zdebug section starts with "ZLIB" and its size. */
static void read_gnu_compression(struct sym_section *section)
{
    enum { MAGIC_SIZE = 4 };
    uint64_t size;
    section->damaged = section->stored_size < MAGIC_SIZE + sizeof size;
    if (section->damaged)
        return;
    memcpy(&size, section->stored + MAGIC_SIZE, sizeof size);
    skip_header(section, MAGIC_SIZE + sizeof size, ELFCOMPRESS_ZLIB, be64toh(size));
}

void sym_sections_init(struct sym_section sections[SYM_SECTION_COUNT], struct sym_store *store,
                       const struct sym_elf *file, bool split)
{
    GElf_Shdr header;
    for (Elf_Scn *next = NULL; (next = elf_nextscn(file->elf, next));) {
        if (!gelf_getshdr(next, &header) || header.sh_type == SHT_NOBITS || header.sh_size == 0)
            continue;
        const char *name = sym_elf_section_name(file, &header);
        int id = sym_section_id(name, split);
        if (id < 0)
            continue;
        /* Of several with one name, the last: gcc puts type units before the compilation unit. */
        struct sym_section *section = &sections[id];
        *section = (struct sym_section){
            .name = string_set_format(&store->strings, ".debug%s", strchr(name, '_')),
            .size = header.sh_size,
            .stored = sym_elf_section_bytes(file, &header),
            .stored_size = header.sh_size};
        if (!section->stored)
            section->damaged = true;
        else if (header.sh_flags & SHF_COMPRESSED)
            read_elf_compression(section, file, next);
        else if (starts_with(name, ".zdebug_"))
            read_gnu_compression(section);
    }
}

static void end_stream(struct sym_section *section)
{
    if (section->stream)
        inflateEnd(section->stream);
    free(section->stream);
    section->stream = NULL;
    ZSTD_freeDCtx(section->zstd_stream);
    section->zstd_stream = NULL;
}

void sym_sections_deinit(struct sym_section sections[SYM_SECTION_COUNT])
{
    for (int id = 0; id < SYM_SECTION_COUNT; id++) {
        end_stream(&sections[id]);
        free(sections[id].inflated);
    }
}

static bool start_inflating(struct sym_section *section)
{
    /* The size is only what the file claims: one that cannot be had is damage. */
    section->inflated = calloc(1, section->size + 1);
    if (!section->inflated)
        return false;
    if (section->compression == ELFCOMPRESS_ZSTD)
        return (section->zstd_stream = ZSTD_createDCtx());
    section->stream = mem_zeroed(1, sizeof *section->stream);
    return section->compression == ELFCOMPRESS_ZLIB && inflateInit(section->stream) == Z_OK;
}

static uInt at_most(uint64_t size, uInt limit)
{
    return size < limit ? (uInt)size : limit;
}

static bool inflate_more(struct sym_section *section)
{
    z_stream *stream = section->stream;
    stream->next_in = section->stored + stream->total_in;
    stream->avail_in = at_most(section->stored_size - stream->total_in, UINT_MAX);
    stream->next_out = section->inflated + section->ready;
    stream->avail_out = at_most(section->size - section->ready, INFLATE_STEP);
    int status = inflate(stream, Z_NO_FLUSH);
    section->ready = stream->total_out;
    if (section->ready < section->size)
        return status == Z_OK;
    end_stream(section);
    return status == Z_OK || status == Z_STREAM_END;
}

static bool inflate_more_zstd(struct sym_section *section)
{
    ZSTD_inBuffer in = {section->stored, section->stored_size, section->zstd_consumed};
    ZSTD_outBuffer out = {section->inflated + section->ready,
                          at_most(section->size - section->ready, INFLATE_STEP), 0};
    bool went_on = !ZSTD_isError(ZSTD_decompressStream(section->zstd_stream, &out, &in)) &&
                   (out.pos || in.pos > section->zstd_consumed);
    section->zstd_consumed = in.pos;
    section->ready += out.pos;
    if (section->ready == section->size)
        end_stream(section);
    return went_on;
}

unsigned char *sym_section_prefix(struct sym_section *section, uint64_t size)
{
    if (section->compression && !section->inflated && !section->damaged)
        section->damaged = !start_inflating(section);
    while ((section->stream || section->zstd_stream) && !section->damaged && section->ready < size)
        section->damaged = !(section->stream ? inflate_more : inflate_more_zstd)(section);
    if (section->damaged)
        return NULL;
    return section->compression ? section->inflated : section->stored;
}

unsigned char *sym_section_bytes(struct sym_section *section)
{
    return sym_section_prefix(section, section->size);
}
