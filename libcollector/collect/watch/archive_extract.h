/*
 * Writes the extract of a binary or debug file: an ELF file with the same segments and sections, of
 * which only those that names come from have content. Its DWARF is compressed.
 */
#pragma once

#include "experiments/binaries/elf_file.h"

struct extract;

enum copy_progress { COPY_DONE, COPY_MORE, COPY_FAILED };

/* NULL if the file is better copied whole. `source` must outlive the result. */
struct extract *extract_create(const struct sym_elf *source);
void extract_destroy(struct extract *extract);

/* Writes a few milliseconds' worth. It reads the source's mapping. A failure sets errno. */
enum copy_progress extract_write_some(struct extract *extract, int file);
