#include "libcollector/collect/watch/archive_extract.h"

#include "experiments/base/memory.h"
#include "experiments/base/prefix.h"
#include "experiments/binaries/dwarf_sections.h"
#include "experiments/edit/files.h"
#include "experiments/format/archive.h"
#include "libcollector/collect/units.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <zstd.h>

#define SLICE_SIZE MEBIBYTE
enum { LARGEST_WHOLE_FILE = 128 * 1024, COMPRESSION_LEVEL = 1, ALIGNMENT = 8 };

struct extract {
    const struct sym_elf *source;
    Elf64_Ehdr header;
    Elf64_Phdr *segments;
    Elf64_Shdr *sections; /* as in the source until they are written; then one for the origin */
    size_t unwritten;     /* sections go last to first, so the build ID shows a late overwrite */
    uint64_t start;       /* of the section in hand */
    uint64_t done;        /* of its bytes */
    bool is_compressed, stays_plain;
    uint64_t end;
    ZSTD_CCtx *compressor;
    void *buffer;
};

static bool name_starts_with(const struct sym_elf *source, const Elf64_Shdr *section,
                             const char *prefix)
{
    const char *name = sym_elf_section_name(source, section);
    return name && starts_with(name, prefix);
}

static bool has_content(const Elf64_Shdr *section)
{
    return section->sh_type != SHT_NULL && section->sh_type != SHT_NOBITS;
}

static bool is_needed(const struct sym_elf *source, const Elf64_Shdr *section)
{
    switch (section->sh_type) {
    case SHT_SYMTAB:
    case SHT_DYNSYM:
    case SHT_STRTAB:
    case SHT_GNU_versym:
    case SHT_NOTE:
        return true;
    }
    /* .gnu_debuglink, .gnu_debugaltlink and .gnu_debugdata */
    return name_starts_with(source, section, ".gnu_debug") ||
           sym_section_id(sym_elf_section_name(source, section), false) >= 0;
}

/* False if they are damaged, or leave out what only the segments lead to. */
static bool read_sections(struct extract *extract)
{
    const struct sym_elf *source = extract->source;
    uint64_t needed = 0;
    for (size_t i = 0; i < extract->header.e_shnum; i++) {
        Elf64_Shdr *section = &extract->sections[i];
        if (!gelf_getshdr(elf_getscn(source->elf, i), section))
            return false;
        if (has_content(section) && !is_needed(source, section))
            section->sh_type = SHT_NOBITS;
        if (has_content(section) && (!sym_elf_section_bytes(source, section) ||
                                     (needed += section->sh_size) > source->size))
            return false;
    }
    return !source->has_build_id_in_segment &&
           (sym_elf_section_of_type(source, SHT_DYNSYM) ||
            sym_elf_section_of_type(source, SHT_SYMTAB) || !extract->header.e_phnum);
}

/* The loadable ones still turn the original's offsets into addresses. */
static bool read_segments(struct extract *extract)
{
    for (int i = 0; i < extract->header.e_phnum; i++) {
        if (!gelf_getphdr(extract->source->elf, i, &extract->segments[i]))
            return false;
        if (extract->segments[i].p_type != PT_LOAD)
            extract->segments[i] = (Elf64_Phdr){.p_type = PT_NULL};
    }
    return true;
}

struct extract *extract_create(const struct sym_elf *source)
{
    Elf64_Ehdr header;
    if (source->size <= LARGEST_WHOLE_FILE || !gelf_getehdr(source->elf, &header) ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        !header.e_shnum || header.e_shnum + 1 >= SHN_LORESERVE || header.e_phnum == PN_XNUM)
        return NULL;
    struct extract *extract = mem_zeroed(1, sizeof *extract);
    *extract = (struct extract){
        .source = source,
        .header = header,
        .segments = mem_zeroed(header.e_phnum, sizeof(Elf64_Phdr)),
        .sections = mem_zeroed(header.e_shnum + 1, sizeof(Elf64_Shdr)),
        .unwritten = header.e_shnum,
        .end = sizeof header + header.e_phnum * sizeof(Elf64_Phdr),
    };
    if (read_sections(extract) && read_segments(extract))
        return extract;
    extract_destroy(extract);
    return NULL;
}

void extract_destroy(struct extract *extract)
{
    if (!extract)
        return;
    ZSTD_freeCCtx(extract->compressor);
    free(extract->buffer);
    free(extract->sections);
    free(extract->segments);
    free(extract);
}

static bool append(struct extract *extract, int file, const void *bytes, size_t size)
{
    extract->end += size;
    return exp_write_at(file, bytes, size, extract->end - size);
}

static uint64_t align_end(struct extract *extract)
{
    return extract->end = roundup(extract->end, ALIGNMENT);
}

/* A frame for each slice, which zstd then reads in place. */
static bool append_compressed(struct extract *extract, int file, const void *bytes, size_t size)
{
    if (!extract->buffer) {
        extract->buffer = mem_resize(NULL, ZSTD_COMPRESSBOUND(SLICE_SIZE), 1);
        extract->compressor = ZSTD_createCCtx();
    }
    errno = ENOMEM;
    if (!extract->compressor)
        return false;
    size = ZSTD_compressCCtx(extract->compressor, extract->buffer, ZSTD_COMPRESSBOUND(SLICE_SIZE),
                             bytes, size, COMPRESSION_LEVEL);
    return !ZSTD_isError(size) && append(extract, file, extract->buffer, size);
}

static void finish_section(struct extract *extract, Elf64_Shdr *section)
{
    uint64_t size = extract->end - extract->start;
    extract->done = 0;
    /* The reader would take it for damage, so it is written again. */
    extract->stays_plain = extract->is_compressed &&
                           section->sh_size / SYM_MAX_COMPRESSION_RATIO > size - sizeof(Elf64_Chdr);
    if (extract->stays_plain) {
        extract->end = extract->start;
        return;
    }
    section->sh_offset = extract->start;
    section->sh_size = size;
    if (extract->is_compressed) {
        section->sh_flags |= SHF_COMPRESSED;
        section->sh_addralign = ALIGNMENT;
    }
    extract->unwritten--;
}

/* Symbol tables stay plain, since gprofng reads no compressed section. */
static bool start_section(struct extract *extract, int file, const Elf64_Shdr *section)
{
    extract->is_compressed = !extract->stays_plain && section->sh_size &&
                             !(section->sh_flags & (SHF_COMPRESSED | SHF_ALLOC)) &&
                             name_starts_with(extract->source, section, ".debug_");
    extract->start = align_end(extract);
    Elf64_Chdr header = {ELFCOMPRESS_ZSTD, 0, section->sh_size, section->sh_addralign};
    return !extract->is_compressed || append(extract, file, &header, sizeof header);
}

static bool write_slice(struct extract *extract, int file, Elf64_Shdr *section, size_t size)
{
    if (!extract->done && !start_section(extract, file, section))
        return false;
    const unsigned char *bytes = sym_elf_section_bytes(extract->source, section) + extract->done;
    if (!(extract->is_compressed ? append_compressed : append)(extract, file, bytes, size))
        return false;
    extract->done += size;
    if (extract->done == section->sh_size)
        finish_section(extract, section);
    return true;
}

static bool write_headers(struct extract *extract, int file)
{
    const struct exp_extract_note note = {
        {sizeof EXP_EXTRACT_NOTE_NAME, sizeof note.original_size, EXP_EXTRACT_NOTE_TYPE},
        EXP_EXTRACT_NOTE_NAME,
        extract->source->original_size};
    Elf64_Ehdr *header = &extract->header;
    extract->sections[header->e_shnum++] = (Elf64_Shdr){.sh_type = SHT_NOTE,
                                                        .sh_offset = align_end(extract),
                                                        .sh_size = sizeof note,
                                                        .sh_addralign = sizeof(Elf64_Word)};
    if (!append(extract, file, &note, sizeof note))
        return false;
    header->e_phoff = header->e_phnum ? sizeof *header : 0;
    header->e_shoff = align_end(extract);
    return append(extract, file, extract->sections, header->e_shnum * sizeof(Elf64_Shdr)) &&
           exp_write_at(file, extract->segments, header->e_phnum * sizeof(Elf64_Phdr),
                        header->e_phoff) &&
           exp_write_at(file, header, sizeof *header, 0);
}

enum copy_progress extract_write_some(struct extract *extract, int file)
{
    for (size_t written = 0; extract->unwritten;) {
        Elf64_Shdr *section = &extract->sections[extract->unwritten - 1];
        if (!has_content(section)) {
            extract->unwritten--;
            continue;
        }
        size_t size = MIN(SLICE_SIZE, section->sh_size - extract->done);
        if ((written += size) > SLICE_SIZE)
            return COPY_MORE;
        if (!write_slice(extract, file, section, size))
            return COPY_FAILED;
    }
    return write_headers(extract, file) ? COPY_DONE : COPY_FAILED;
}
