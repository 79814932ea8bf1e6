/* An ELF file, mapped into memory so that it needs no descriptor. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

enum { SYM_MAX_BUILD_ID_BYTES = 64, SYM_BUILD_ID_SIZE = 2 * SYM_MAX_BUILD_ID_BYTES + 1 };

struct sym_elf {
    const char *path; /* borrowed */
    Elf *elf;
    unsigned char *image;
    bool is_adopted; /* so the image is no mapping */
    size_t size;
    uint64_t original_size; /* of the file that this is the archive's extract of; else `size` */
    int64_t mtime;
    char build_id[SYM_BUILD_ID_SIZE]; /* hex; empty if there is none */
    bool has_build_id_in_segment;     /* and in no section */
};

/* Opens regular files only. On failure returns NULL, with a static text in `cause`. */
struct sym_elf *sym_elf_open(const char *path, const char **cause);
/* The same for bytes from malloc, which it takes over. `path` is only for messages. */
struct sym_elf *sym_elf_adopt(const char *path, unsigned char *image, size_t size,
                              const char **cause);
void sym_elf_close(struct sym_elf *file);

/* False if no loadable segment holds the offset. */
bool sym_elf_address(const struct sym_elf *file, uint64_t file_offset, uint64_t *address);

/* The first of that type, or NULL. */
Elf_Scn *sym_elf_section_of_type(const struct sym_elf *file, uint32_t type);
/* NULL if the name cannot be read. */
const char *sym_elf_section_name(const struct sym_elf *file, const GElf_Shdr *header);
/* A section's bytes as they are in the file; NULL if it has none, or they lie outside. */
unsigned char *sym_elf_section_bytes(const struct sym_elf *file, const GElf_Shdr *header);
/* The same, by name. */
const unsigned char *sym_elf_find_section(const struct sym_elf *file, const char *name,
                                          size_t *size);

/* Leaves `hex` empty if the ID is too long. */
void sym_format_build_id(const unsigned char *bytes, size_t size, char hex[SYM_BUILD_ID_SIZE]);
