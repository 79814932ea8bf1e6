/* The DWARF sections of an ELF file, each inflated when first needed. */
#pragma once

#include "experiments/binaries/dwarf_sections.h"
#include "experiments/binaries/elf_file.h"
#include "experiments/binaries/store.h"

struct sym_section {
    const char *name; /* NULL if the file lacks it */
    uint64_t size;    /* when inflated */
    unsigned char *stored;
    uint64_t stored_size;
    uint32_t compression; /* ELFCOMPRESS_..., or 0 */
    unsigned char *inflated;
    uint64_t ready;            /* bytes of `inflated` */
    struct z_stream_s *stream; /* until all are, one of these two */
    struct ZSTD_DCtx_s *zstd_stream;
    uint64_t zstd_consumed;
    bool damaged;
};

/* Fills a zeroed array; with `split`, from the sections whose names end in .dwo. */
void sym_sections_init(struct sym_section sections[SYM_SECTION_COUNT], struct sym_store *store,
                       const struct sym_elf *file, bool split);
void sym_sections_deinit(struct sym_section sections[SYM_SECTION_COUNT]);

/* NULL if the section is absent or cannot be read. */
unsigned char *sym_section_bytes(struct sym_section *section);
/* The same, but only the first `size` bytes are sure to be there yet; the rest may read as 0. */
unsigned char *sym_section_prefix(struct sym_section *section, uint64_t size);
