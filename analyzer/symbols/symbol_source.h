/* One of an ELF file's symbol tables, wherever it lies. */
#pragma once

#include "experiments/binaries/elf_file.h"

struct sym_source {
    Elf_Data *entries;  /* NULL if the table is damaged */
    Elf_Data *names;    /* the same */
    Elf_Data *versions; /* may be NULL */
};

/* From a section of type SHT_SYMTAB or SHT_DYNSYM. */
struct sym_source sym_source_of_section(const struct sym_elf *file, Elf_Scn *section,
                                        const GElf_Shdr *header);
/* The exported symbols as the loader finds them, with no section header. False if it finds none. */
bool sym_source_of_segments(const struct sym_elf *file, struct sym_source *source);

/* NULL if the name does not lie within the table's names. */
const char *sym_source_name(const struct sym_source *source, const GElf_Sym *entry);
